import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest

from qrewrite.cli import app
from support import tiny
from support.command import MODEL, finish, qrewrite, start

COMMANDS = [command.name or command.callback.__name__ for command in app.registered_commands]
HOSTILE = "[bold]\x1b[2J\r\u202e:smile:[/x]"


@pytest.mark.parametrize("command", ["apply", "calibrate", "tune", "compare", "show", "diff"])
def test_help_has_examples(command):
    status, out, _ = qrewrite(command, "--help")
    assert status == 0
    assert re.search(rf"Examples?:\n +qrewrite {command} ", out)


def test_help_loads_no_heavy_library():
    err = finish(start("--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})).err
    imported = set(re.findall(r"\| +(\w+)$", err, re.MULTILINE))
    assert "typer" in imported
    assert not imported & {"numpy", "pydantic", "lark", "rich", "yaml", "ai_edge_litert"}


def test_version():
    assert re.fullmatch(r"qrewrite \d+\.\d+\.\d+\n", qrewrite("--version").out)


def test_the_shell_can_complete_commands(monkeypatch):
    monkeypatch.setenv("_QREWRITE_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "qrewrite ")
    monkeypatch.setenv("COMP_CWORD", "1")
    assert qrewrite().out.split() == COMMANDS


def test_a_closed_pipe_ends_quietly():
    reading, writing = os.pipe()
    os.close(reading)
    process = start("show", MODEL, stdout=writing)
    os.close(writing)
    assert finish(process) == (141, None, "")


def test_names_stay_text(tmp_path):
    model = tiny.dense()
    tiny.find(model, "hidden").name = HOSTILE
    path = tiny.save(model, tmp_path)
    np.save(tmp_path / "x.npy", tiny.noise(40, 4))
    flags = ["--data", tmp_path / "x.npy", "--recipe", "compat"]
    summary = qrewrite("apply", "builtin", path, *flags, "--skip", "?bold*").out
    error = qrewrite("show", HOSTILE).err
    for text in (summary, error):
        assert r"[bold]\x1b[2J\r\u202e:smile:[/x]" in text


def test_a_terminal_that_lacks_a_character_gets_an_escape(tmp_path):
    output, ascii_only = tmp_path / "模型.tflite", os.environ | {"PYTHONIOENCODING": "ascii"}
    result = finish(start("apply", "builtin", MODEL, "--no-verify", "-o", output, env=ascii_only))
    assert result.status == 0
    assert r"\u6a21\u578b.tflite" in result.out


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    environment = {"PATH": os.defpath, "TERM": "xterm"} | variables
    process = start(*arguments, stderr=theirs, env=environment)
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal, suppress(OSError):  # noqa: PTH123
        while chunk := terminal.read(4096):
            shown += chunk
    finish(process)
    return shown.decode()


def test_a_terminal_gets_progress(tmp_path):
    assert "━━━" in re.sub(
        r"\x1b\[[0-9;]*m", "", on_a_terminal("apply", "builtin", MODEL, "-o", tmp_path)
    )


def test_colour_follows_no_color():
    assert "31m" in on_a_terminal("show", "missing")
    assert "31m" not in on_a_terminal("show", "missing", NO_COLOR="1")


def test_git_shows_a_change_to_a_model_as_text(tmp_path):
    def git(*arguments):
        done = subprocess.run(["git", *arguments], cwd=tmp_path, capture_output=True, check=True)
        return done.stdout.decode()

    git("init")
    (tmp_path / ".gitattributes").write_text("*.tflite diff=tflite\n")
    git("add", tiny.save(tiny.doubler(1, 4), tmp_path))
    tiny.save(tiny.signed(tiny.times(3)), tmp_path)
    shown = git("-c", f"diff.tflite.textconv='{sys.executable}' -m qrewrite show", "diff")
    assert "-  const factor: float32[] = 2.0\n+  const factor: float32[] = 3.0\n" in shown
