"""Runs the command line as a user would, on the example model."""

import io
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from PIL import Image

from qrewrite import cli

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
MODEL, CALIBRATION, EVALUATION = (EXAMPLES / n for n in ("shapes.tflite", "calib.npz", "eval.npz"))
COMMAND = [sys.executable, "-m", "qrewrite"]


class Result(NamedTuple):
    status: int
    out: str
    err: str


def qrewrite(*arguments):
    """In this process, which is quicker."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
        cli.run(list(map(str, arguments)))
    return Result(ended.value.code or 0, out.getvalue(), err.getvalue())


def start(*arguments, **how):
    """In a process of its own."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | how)


def finish(process):
    out, err = process.communicate(timeout=120)
    return Result(process.returncode, out, err)


def furnish(folder):
    """Put the example there as model.tflite, calib.npz, eval.npz, labels.npy and photos/."""
    shutil.copy(MODEL, folder / "model.tflite")
    shutil.copy(CALIBRATION, folder)
    shutil.copy(EVALUATION, folder)
    shutil.copy(EXAMPLES / "labels.npy", folder)
    (folder / "photos").mkdir()
    for number, image in enumerate(np.load(CALIBRATION)["image"][:40]):
        pixels = np.round(255 * image.squeeze()).astype(np.uint8)
        Image.fromarray(pixels).save(folder / "photos" / f"{number}.png")
