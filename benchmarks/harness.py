"""What the benchmarks share: folders of models, the peers, and measuring a process. Linux only.

A model's folder holds model.tflite, calib.npz, eval.npz and perhaps labels.npy. The peers run in
the Python that $QREWRITE_PEERS names, or else in this one.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from peers import NOT_INSTALLED

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / "build" / "benchmarks"
MIB = 1 << 20
PEERS = {"tf": "TensorFlow", "legacy": "C++", "aeq": "AEQ"}
ABSENT, FAILS = "not installed", "fails"

Command = Sequence[str | Path]
T = TypeVar("T")


class Case(NamedTuple):
    name: str
    model: Path
    calib: Path
    eval: Path
    labels: Path  # It need not exist.


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float


def parser_of_cases(description: str | None) -> argparse.ArgumentParser:
    """A parser whose positional arguments become `cases`."""
    parser = argparse.ArgumentParser(usage=description)
    parser.add_argument(
        "cases",
        nargs="*",
        type=_cases_in,
        action=_Joined,
        metavar="FOLDER",
        help="a model's folder, or a folder of those; by default, the example model",
    )
    return parser


class _Joined(argparse.Action):
    def __call__(self, parser: Any, namespace: Any, values: Any, option: Any = None) -> None:
        example = _case("shapes", ROOT / "examples", "shapes.tflite")
        namespace.cases = [case for cases in values for case in cases] or [example]


def _cases_in(name: str) -> list[Case]:
    models = [*Path(name).glob("model.tflite")] or sorted(Path(name).glob("*/model.tflite"))
    if not models:
        raise argparse.ArgumentTypeError(f"no model.tflite is in {name} or in its folders")
    cases = [_case(model.parent.resolve().name, model.parent, model.name) for model in models]
    for path in (path for case in cases for path in (case.calib, case.eval)):
        if not path.exists():
            raise argparse.ArgumentTypeError(f"{path} is missing")
    return cases


def _case(name: str, folder: Path, model: str) -> Case:
    return Case(name, *(folder / file for file in (model, "calib.npz", "eval.npz", "labels.npy")))


def ours(model: Path, output: Path, *flags: str | Path, rules: str | Path = "builtin") -> Command:
    """The command that quantizes a model with qrewrite."""
    return [Path(sys.executable).with_name("qrewrite"), "apply", rules, model, "-o", output, *flags]


def peer(name: str, mode: str, model: Path, output: Path, calib: Path | None = None) -> Command:
    """The command that quantizes a model with `tf`, `legacy` or `aeq`."""
    python = os.environ.get("QREWRITE_PEERS", sys.executable)
    script = Path(__file__).with_name("peers.py")
    return [python, script, name, mode, model, output, *([calib] if calib else [])]


def failure_of(peer: Command) -> str | None:
    """Runs a peer, and gives the words for a table if it made no model."""
    try:
        run(peer)
    except subprocess.CalledProcessError as error:
        return ABSENT if error.returncode == NOT_INSTALLED else FAILS
    return None


def apart(function: Callable[..., T], *arguments: object) -> T:
    """Calls it in a process of its own, since the runtime aborts on some models."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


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


def _statuses(pid: int) -> Iterator[dict[str, int]]:
    """The memory figures, in bytes, of a process and its descendants, any of which may end."""
    with suppress(FileNotFoundError, ProcessLookupError):
        lines = (line.split() for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        if status := {line[0][:-1]: 1024 * int(line[1]) for line in lines if line[-1] == "kB"}:
            yield status
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                yield from _statuses(int(child))
