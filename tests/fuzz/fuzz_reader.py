"""Fuzz the model reader. Needs `pip install atheris`; CI does not run it.

    python tests/fuzz/fuzz_reader.py WORK_FOLDER [SEED_FOLDER...] -max_total_time=120 -timeout=5

A file must either be refused with a ModelError, or be written back with the same text form.
"""

import sys
import warnings
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["qrewrite"]):
    from qrewrite.errors import ModelError
    from qrewrite.ir.text import render
    from qrewrite.tflite.reader import read
    from qrewrite.tflite.writer import to_bytes


def check(content):
    try:
        model = read(content)
    except ModelError:
        return
    render(model, exact=False)
    assert render(read(to_bytes(model))) == render(model)


def seed(folder):
    """Start from a file in each of the two buffer layouts."""
    sys.path.append(str(Path(__file__).parents[1]))
    from support import flat

    folder.mkdir(exist_ok=True)
    model = read(flat.pack(flat.dense()))
    for name, force_offsets in ("inline", False), ("offsets", True):
        (folder / name).write_bytes(to_bytes(model, force_offsets))


if __name__ == "__main__":
    seed(Path(sys.argv[1]))
    warnings.simplefilter("error")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
