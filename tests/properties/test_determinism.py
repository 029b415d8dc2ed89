"""The same inputs give the same bytes."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from qrewrite.rewrite.checking.loading import load_program
from qrewrite.runtime.runner import Runner
from support import properties
from support.random_graphs import RandomGraph

ROOT = Path(__file__).parents[2]
SCRIPT = """
import sys, qrewrite
for model in sys.argv[1:]:
    summary = qrewrite.apply("builtin", model, data=model.replace(".tflite", ".npz"))
    sys.stdout.buffer.write(summary.model)
"""


@pytest.fixture(scope="module")
def graphs():
    return [RandomGraph(seed, pieces=14).cut() for seed in (101, 102)]


def results(graphs, **request):
    recipes = properties.recipes()
    return [properties.rewritten(each, name, **request) for each in graphs for name in recipes]


@pytest.fixture(scope="module")
def usual(graphs):
    return results(graphs)


@pytest.mark.whole
def test_the_order_of_rule_files_does_not_matter(graphs, usual, tmp_path):
    for layer in ("ops", "rules"):
        files = sorted(ROOT.glob(f"{layer}/**/*.yaml"))
        random.Random(0).shuffle(files)
        (tmp_path / layer).mkdir()
        for place, file in enumerate(files):
            shutil.copy(file, tmp_path / layer / f"{place:03}.yaml")
    assert results(graphs, rules=load_program(tmp_path / "rules")) == usual


def test_the_number_of_threads_does_not_matter(graphs, usual, monkeypatch):
    monkeypatch.setattr("qrewrite.ir.threads.THREADS", 5)
    with Runner(threads=3) as runner:
        assert results(graphs, runner=runner) == usual


@pytest.mark.whole
def test_the_hash_seed_does_not_matter(graphs, tmp_path):
    models = [tmp_path / f"{place}.tflite" for place in range(len(graphs))]
    for model, built in zip(models, graphs, strict=True):
        model.write_bytes(built.content)
        np.savez(model.with_suffix(".npz"), **built.data)
    expected = b"".join(properties.rewritten(built, "int8") for built in graphs)
    for seed in "1", "2":
        command, environment = [sys.executable, "-c", SCRIPT, *models], {"PYTHONHASHSEED": seed}
        assert subprocess.check_output(command, env=os.environ | environment) == expected
