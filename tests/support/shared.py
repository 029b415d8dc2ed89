"""The reference material beside the checkout. Tests that use it skip where it is absent."""

import atexit
import json
import os
import shutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[3] / "shared"

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs ../shared")


def judge(original, quantized, samples, xnnpack=True):
    """The scores of ../shared/judge.py, which shares no code with the project."""
    flags = [] if xnnpack else ["--no-xnnpack"]
    return json.loads(_run(SHARED / "judge.py", original, quantized, samples, *flags))


@cache
def corpus():
    """The folder of NAME/{model.tflite, calib.npz, eval.npz}: $QREWRITE_CORPUS, or a fresh one."""
    if prepared := os.environ.get("QREWRITE_CORPUS"):
        return Path(prepared)
    folder = Path(tempfile.mkdtemp(prefix="qrewrite-corpus-"))
    atexit.register(shutil.rmtree, folder)
    _run(SHARED / "corpus" / "prepare.py", folder)
    return folder


def _run(script, *arguments):
    done = subprocess.run([sys.executable, script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, f"{script.name} ended with {done.returncode}:\n{done.stderr}"
    return done.stdout
