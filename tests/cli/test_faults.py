"""Whatever goes wrong, files are as they were and no process is left."""

import os
import resource
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest

from support import tiny
from support.command import COMMAND, finish, qrewrite, start

APPLY = ["apply", "builtin", "model.tflite"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def unchanged(folder, tmp_path, monkeypatch):
    """Makes an old output and a temporary folder, and gives a check that all is as it was."""
    (folder / "out.tflite").write_bytes(b"an earlier result")
    tiny.save(tiny.loop(factor=1), folder, "endless.tflite")
    np.save(folder / "two.npy", np.full((40, 1), 2, np.float32))
    (tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temporary"))
    before = contents(tmp_path)
    return lambda: contents(tmp_path) == before


@pytest.mark.skipif(not Path("/proc").is_dir(), reason="finds the child through /proc")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_the_result_is_being_checked(folder, unchanged, ending):
    flags = ["--recipe", "float16", "--data", "two.npy", "-o", "out.tflite"]
    process = start(
        *["apply", "builtin", "endless.tflite", *flags],
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    )
    while not any(size_of(draft) for draft in folder.glob(".*.part")):
        assert process.poll() is None, finish(process)
        time.sleep(0.02)
    (child,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
    process.send_signal(ending)
    process.send_signal(ending)
    assert finish(process) == (128 + ending, "", "")
    assert not Path(f"/proc/{child}").exists()
    assert unchanged()


INTERRUPTER = """
import signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == "{module}":
        try:
            signal.raise_signal(signal.SIGINT)
        except BaseException:
            raise ImportError  # As extension modules do.

signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt)
"""


@pytest.mark.parametrize("module", ["typer", "numpy"])
def test_ctrl_c_while_libraries_load(folder, module):
    (folder / "sitecustomize.py").write_text(INTERRUPTER.format(module=module))
    places = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    process = start("show", "model.tflite", env=os.environ | {"PYTHONPATH": places})
    assert finish(process) == (130, "", "")


def size_of(path):
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


@pytest.mark.parametrize("flags", [[], ["--data", "calib.npz"]], ids=["output", "working files"])
def test_no_room(unchanged, flags):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    status, out, err = finish(start(*APPLY, *flags, "-o", "out.tflite", preexec_fn=limit))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "File too large" in err
    assert unchanged()


def test_a_read_only_folder(folder, unchanged, monkeypatch):
    if os.geteuid() == 0:
        if not shutil.which("setpriv"):
            pytest.skip("root writes anywhere")
        unprivileged = ["setpriv", "--bounding-set=-dac_override", *COMMAND]
        monkeypatch.setattr("support.command.COMMAND", unprivileged)
    folder.chmod(0o555)
    result = finish(start(*APPLY, "-o", "out.tflite"))
    folder.chmod(0o755)
    message = "error: cannot write out.tflite: Permission denied; choose another place\n"
    assert result == (1, "", message)
    assert unchanged()


def test_of_two_runs_on_one_file_one_wins_whole(folder):
    layers = ["conv2", "conv3"]
    runs = [start(*APPLY, "--skip", layer, "-o", "out.tflite") for layer in layers]
    for layer in layers:
        qrewrite(*APPLY, "--skip", layer, "--no-verify", "-o", layer)
    assert [finish(run).status for run in runs] == [0, 0]
    whole = [(folder / layer).read_bytes() for layer in layers]
    assert (folder / "out.tflite").read_bytes() in whole
    assert not list(folder.glob(".*"))


@pytest.mark.parametrize(
    "output", ["model.tflite", "photos/../model.tflite", "soft", "hard", "calib.npz"]
)
@pytest.mark.parametrize("command", ["apply builtin {} -o", "compare {0} {0} --html"])
def test_an_input_is_never_the_output(folder, command, output):
    (folder / "soft").symlink_to("model.tflite")
    (folder / "hard").hardlink_to("model.tflite")
    before = contents(folder)
    result = qrewrite(*command.format("model.tflite").split(), output, "--data", "calib.npz")
    assert result.status == 1
    assert "is the input" in result.err
    assert contents(folder) == before


def test_a_pipe_is_not_replaced(folder):
    os.mkfifo("pipe")
    assert "is a pipe or device" in qrewrite(*APPLY, "-o", "pipe").err
    assert (folder / "pipe").is_fifo()


def test_an_output_keeps_its_link_and_its_permissions(folder):
    target = folder / "target.tflite"
    target.touch(0o600)
    (folder / "link.tflite").symlink_to(target)
    assert qrewrite(*APPLY, "--no-verify", "-o", "link.tflite").status == 0
    assert (folder / "link.tflite").is_symlink()
    assert (target.read_bytes()[4:8], target.stat().st_mode & 0o777) == (b"TFL3", 0o600)
