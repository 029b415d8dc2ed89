"""Third-party models, in ../shared beside the checkout. Tests on them are marked `corpus`."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"

needs_shared = pytest.mark.corpus


def files(pattern):
    """To loop over within a test. As parameters, they would vanish along with the folder."""
    paths = sorted(SHARED.glob(pattern))
    assert paths, f"../shared has no {pattern}"
    return paths


@cache
def corpus():
    """The folder of NAME/{model.tflite, calib.npz, eval.npz}: $QREWRITE_CORPUS, or a fresh one."""
    if prepared := os.environ.get("QREWRITE_CORPUS"):
        return Path(prepared)
    folder = Path(tempfile.mkdtemp(prefix="qrewrite-corpus-"))
    atexit.register(shutil.rmtree, folder)
    command = [sys.executable, SHARED / "corpus" / "prepare.py", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, f"prepare.py ended with {done.returncode}:\n{done.stderr}"
    return folder
