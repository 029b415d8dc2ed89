"""Check the properties on many more random graphs than CI does, and shrink what fails.

    python tests/fuzz/fuzz_graphs.py FINDINGS_FOLDER SECONDS FIRST_SEED [RECIPE...]

The first failure of each kind is saved as a model, its data and its text form.
"""

import re
import sys
import time
import warnings
from collections import Counter
from itertools import count, takewhile
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))

from qrewrite.ir.text import render
from support import properties
from support.random_graphs import RandomGraph

SHRUNK_AT_MOST = 12  # For one property and recipe, as one fault may fail every graph.


def failure(built, recipe):
    """The first property that does not hold, and why."""
    stage = "prepared"
    try:
        if recipe == "int8":
            properties.assert_prepared_alike(built)
        stage = "runs"
        result = properties.rewritten(built, recipe)
        stage = "lossless"
        properties.assert_lossless(result)
        stage = "close"
        properties.assert_close(built, recipe, result)
        stage = "settled"
        properties.assert_settled(built, recipe, result)
    except Exception as error:
        return stage, f"{type(error).__name__}: {error}"
    return None


def shrunk(graph, recipe, stage):
    """Drops operators for as long as the same property fails."""
    operators, built = graph.operators, graph.cut()
    for dropped in [*reversed(operators), *operators]:
        rest = [operator for operator in operators if operator is not dropped]
        read = {tensor for operator in rest for tensor in operator.inputs}
        made = (tensor for operator in rest for tensor in operator.outputs)
        outputs = [tensor for tensor in made if tensor not in read or tensor in graph.outputs]
        if rest and len(rest) < len(operators):
            smaller = graph.cut(rest, outputs)
            if (failure(smaller, recipe) or [None])[0] == stage:
                operators, built = rest, smaller
    return built


def fuzz(findings, seeds, recipes):
    counts = Counter()
    for seed in seeds:
        graph = RandomGraph(seed)
        counts["graphs"] += 1
        for recipe in recipes:
            if not (found := failure(graph.cut(), recipe)):
                counts["passed"] += 1
                continue
            counts[f"{found[0]} fails under {recipe}"] += 1
            if counts[f"{found[0]} fails under {recipe}"] > SHRUNK_AT_MOST:
                continue
            built = shrunk(graph, recipe, found[0])
            kinds = [operator.kind for operator in built.model.graphs[0].operators]
            name = re.sub(r"\W", "_", "-".join([found[0], recipe, *kinds]))[:120]
            counts[name] += 1
            if counts[name] == 1:
                (findings / f"{name}.tflite").write_bytes(built.content)
                np.savez(findings / f"{name}.npz", **built.data)
                spans = {key: (float(x.min()), float(x.max())) for key, x in built.data.items()}
                told = f"seed {seed}: {failure(built, recipe)[1]}\n{spans}\n{render(built.model)}"
                (findings / f"{name}.txt").write_text(told)
    return counts


if __name__ == "__main__":
    folder, seconds, first, *chosen = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    warnings.simplefilter("error", RuntimeWarning)
    deadline = time.monotonic() + int(seconds)
    seeds = takewhile(lambda _: time.monotonic() < deadline, count(int(first)))
    for kind, times in sorted(fuzz(Path(folder), seeds, chosen or properties.recipes()).items()):
        print(times, kind)
