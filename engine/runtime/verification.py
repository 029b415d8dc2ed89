"""Asks a real runtime whether a file runs."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from ..ir.model import Model
from .child.check import compile_for_ethos_u, load_and_run
from .interface import entries
from .runner import HangError, RunError, Runner
from .samples import Samples
from .staging import program

_TITLES = {
    "xnnpack": "LiteRT with XNNPACK",
    "cpu": "LiteRT without XNNPACK",
    "micro": "TFLite Micro",
    "vela": "Vela",
}
_EXTRAS = {"micro": ("tflite_micro", "micro"), "vela": ("ethosu", "ethos-u")}


@dataclass(frozen=True)
class Verdict:
    ok: bool
    available: bool = True  # False, and not ok, when the engine's extra is not installed.
    message: str = ""
    cpu_operators: tuple[str, ...] = ()  # What Vela leaves off the NPU, as `KIND name`.


def check_runs(
    runner: Runner, path: Path, model: Model, samples: Samples | None, engine: str = "litert"
) -> Verdict:
    """Load every signature of the file, which holds `model`, and run the samples, if any.

    The engines are xnnpack, cpu, litert (both of those), micro, and vela, which only compiles.
    """
    if engine == "litert":
        first = check_runs(runner, path, model, samples, "xnnpack")
        return check_runs(runner, path, model, samples, "cpu") if first.ok else first
    title, path = _TITLES[engine], Path(path)
    package, extra = _EXTRAS.get(engine, (None, None))
    if package and not find_spec(package):
        return Verdict(False, False, f"{title} is not installed: pip install 'qrewrite[{extra}]'")
    label = f"Checking on {title}"
    try:
        if engine == "vela":
            left = runner.call(label, 1, compile_for_ethos_u, path.absolute(), runner.scratch())
            return Verdict(True, cpu_operators=tuple(left))
        interface = samples.interface if samples else entries(model)
        job = program(path, model, interface, engine, runner.threads)
        spool = samples.spool if samples else None
        runner.call(label, spool.steps if spool else 1, load_and_run, job, spool)
    except (RunError, HangError) as error:
        return Verdict(False, message=f"{title}: {error}")
    return Verdict(True)
