"""Commands work without the calls that Windows lacks, and leave files that are in use alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.command import CALIBRATION, MODEL, finish, qrewrite, start

LIKE_WINDOWS = os.environ | {"PYTHONPATH": str(Path(__file__).parent / "support" / "like_windows")}


@pytest.mark.parametrize("recipe", ["int8", "int4"])  # The second spills weights to a file.
def test_apply_gives_the_same_bytes(tmp_path, recipe):
    arguments = "apply", "builtin", MODEL, "--data", CALIBRATION, "--recipe", recipe, "-q", "-o"
    usual = qrewrite(*arguments, tmp_path / "usual.tflite")
    assert finish(start(*arguments, tmp_path / "bare.tflite", env=LIKE_WINDOWS)) == usual
    assert (tmp_path / "bare.tflite").read_bytes() == (tmp_path / "usual.tflite").read_bytes()


def test_the_calls_are_gone():
    command = [sys.executable, "-c", "import os; os.pread"]
    ended = subprocess.run(command, env=LIKE_WINDOWS, capture_output=True, text=True)
    assert "no attribute 'pread'" in ended.stderr
