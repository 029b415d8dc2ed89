"""The wheel, installed outside the checkout. It borrows this environment's dependencies."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from support.command import ROOT, furnish

HOMES = {"engine": "", "grammar": "grammar/", "ops": "ops/", "rules": "rules/"}

RULES = """
extends: builtin
rules:
  - rule: drop_double_negation
    phase: prepare
    match: NEG(NEG(x))
    replace: x
"""


def run(*command, **how):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=environment, **how)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A copy to build in, so that the checkout stays clean."""
    copy = tmp_path_factory.mktemp("source")
    for folder in HOMES:
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.mark.whole
def test_the_wheel_holds_everything_and_does_each_job(source, tmp_path):
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    run(*pip, "wheel", *offline, "--no-build-isolation", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == {
            f"qrewrite/{home}{path.relative_to(source / folder).as_posix()}"
            for folder, home in HOMES.items()
            for path in (source / folder).rglob("*")
            if path.is_file()
        }

    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    python, command = home / "bin" / "python", home / "bin" / "qrewrite"
    run(*pip, "--python", python, "install", *offline, "--no-compile", wheel)
    borrowed = [entry for entry in sys.path if Path(entry).name == "site-packages"]
    site = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    (site / "borrowed.pth").write_text("\n".join(borrowed))

    furnish(tmp_path)
    (tmp_path / "mine.yaml").write_text(RULES)

    def qrewrite(arguments):
        return run(command, *arguments.split(), cwd=tmp_path)

    assert str(home) in run(python, "-c", "import qrewrite; print(qrewrite)", cwd=tmp_path)
    qrewrite("check mine.yaml")
    assert "4 int8" in qrewrite("apply mine.yaml model.tflite --data calib.npz")
    assert "changed CONV_2D conv1" in qrewrite("diff model.tflite model.int8.tflite")
    qrewrite("compare model.tflite model.int8.tflite --data calib.npz --html report.html")
    assert "conv1" in (tmp_path / "report.html").read_text()
