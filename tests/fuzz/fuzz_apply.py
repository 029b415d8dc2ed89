"""Damage models and take them through `show` and `apply`. CI runs only a few such cases.

    python tests/fuzz/fuzz_apply.py FINDINGS_FOLDER SECONDS SEED CASE_FOLDER...

Each case folder holds a small model.tflite and its calib.npz. The first file of each kind of
finding is kept. Run it under `ulimit -v`: a damaged operand can ask for any amount of memory.
"""

import sys
import time
import traceback
from collections import Counter
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from qrewrite.runtime.runner import Runner
from support.damage import damaged, fate
from support.examples import builtin


def fuzz(findings, seconds, rng, cases):
    counts, deadline = Counter(), time.monotonic() + seconds
    recipes = builtin().rules.recipes
    with Runner(threads=1, timeout=20) as runner:
        while time.monotonic() < deadline:
            case, recipe = rng.choice(cases), str(rng.choice(sorted(recipes)))
            content = damaged((case / "model.tflite").read_bytes(), rng)
            data = {name: rows[:5] for name, rows in np.load(case / "calib.npz").items()}
            data = data if recipes[recipe].needs_ranges else None
            try:
                counts[fate(runner, content, data=data, recipe=recipe)] += 1
            except Exception as error:
                frame = traceback.extract_tb(error.__traceback__)[-1]
                kind = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
                counts[kind] += 1
                if counts[kind] == 1:
                    (findings / f"{kind}.tflite").write_bytes(content)
                    told = f"{case.name} under {recipe}\n{traceback.format_exc()}"
                    (findings / f"{kind}.txt").write_text(told)
    return counts


if __name__ == "__main__":
    folder, seconds, seed, *cases = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    rng = np.random.default_rng(int(seed))
    for kind, count in fuzz(Path(folder), int(seconds), rng, list(map(Path, cases))).most_common():
        print(count, kind)
