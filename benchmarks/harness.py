"""What the benchmarks share: the corpus, the peers, the judge, and measuring a process.

The corpus and the peers are set up on first use under build/benchmarks, unless $QREWRITE_CORPUS
names a prepared folder or $QREWRITE_PEERS a Python that has the peers. Linux only.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
WORK = ROOT / "build" / "benchmarks"
MIB = 1 << 20
PEERS = {"tf": "TensorFlow", "legacy": "C++", "aeq": "AEQ"}

_PEERS = "ai-edge-litert==2.3.0", "litert-quantizer==0.11.0", "tensorflow-cpu==2.22.0"
_CONVERTERS = "torch==2.13.0", "litert-torch", "transformers", "pillow"
_LARGE = "resnet18", "minilm", "distilbert_sst2", "smollm2"

Command = Sequence[str | Path]


class Case(NamedTuple):
    model: Path
    calib: Path
    eval: Path
    labels: Path | None


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def case(name: str) -> Case:
    """A model of the corpus, with its data."""
    corpus = Path(os.environ.get("QREWRITE_CORPUS", WORK / "corpus"))
    folder, scripts = corpus / name, SHARED / "corpus"
    if not (folder / "eval.npz").exists():
        print(f"Preparing {name}", file=sys.stderr)
        if name in _LARGE:
            python = _environment("converters", _CONVERTERS)
            run([python, scripts / "prepare_large.py", corpus, name])
        else:
            run([sys.executable, scripts / "prepare.py", corpus])
    labels = folder / "labels.npy"
    files = (folder / file for file in ("model.tflite", "calib.npz", "eval.npz"))
    return Case(*files, labels if labels.exists() else None)


def ours(model: Path, output: Path, *flags: str | Path, rules: str | Path = "builtin") -> Command:
    """The command that quantizes a model with qrewrite."""
    return [Path(sys.executable).with_name("qrewrite"), "apply", rules, model, "-o", output, *flags]


def peer(name: str, mode: str, model: Path, output: Path, calib: Path | None = None) -> Command:
    """The command that quantizes a model with `tf`, `legacy` or `aeq`."""
    python = os.environ.get("QREWRITE_PEERS") or _environment("peers", _PEERS)
    return [python, SHARED / "peers.py", name, mode, model, output, *([calib] if calib else [])]


def judge(case: Case, quantized: Path, xnnpack: bool = True) -> dict[str, Any]:
    """The scores on the evaluation data, from a script that shares no code with the project."""
    flags: list[str | Path] = ["--labels", case.labels] if case.labels else []
    flags += [] if xnnpack else ["--no-xnnpack"]
    command = [sys.executable, SHARED / "judge.py", case.model, quantized, case.eval, *flags]
    return json.loads(run(command))


def run(command: Command) -> str:
    """What a command prints. If it fails, the `CalledProcessError` holds its standard error."""
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout
    except subprocess.CalledProcessError as error:
        error.add_note(error.stderr[-2000:])
        raise


def cost(command: Command) -> Cost:
    """The time of a whole process, with its children."""
    before, start = os.times(), time.perf_counter()
    run(command)
    seconds, after = time.perf_counter() - start, os.times()
    earlier, later = (times.children_user + times.children_system for times in (before, after))
    return Cost(seconds, later - earlier)


def peak_bytes(command: Command) -> int:
    """The most that a process and its descendants hold resident at once, mapped files included.

    Sampling takes time from the process, so this is a run of its own.
    """
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            statuses = list(_statuses(process.pid))
            now = sum(status["VmRSS"] for status in statuses)
            peak = max([peak, now, *(status["VmHWM"] for status in statuses)])
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return peak


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder for outputs, which is deleted afterwards."""
    WORK.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=WORK) as folder:
        yield Path(folder)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, each row as soon as it is measured."""
    print(f"\n| {' | '.join(heading)} |\n{'|---' * len(heading)}|", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)


@cache
def _environment(name: str, packages: tuple[str, ...]) -> Path:
    """The Python of a virtual environment that has these packages."""
    folder = WORK / name
    python, stamp = folder / "bin" / "python", folder / "installed"
    if not stamp.exists():
        print(f"Installing {', '.join(packages)}", file=sys.stderr)
        run([sys.executable, "-m", "venv", folder])
        run([python, "-m", "pip", "install", *packages])
        stamp.touch()
    return python


def _statuses(pid: int) -> Iterator[dict[str, int]]:
    """The memory figures, in bytes, of a process and its descendants, any of which may end."""
    with suppress(FileNotFoundError, ProcessLookupError):
        lines = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        if status := {line[0][:-1]: 1024 * int(line[1]) for line in lines if line[-1] == "kB"}:
            yield status
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _statuses(int(child))
