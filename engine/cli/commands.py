"""The command line: arguments and printing. Commands import the rest only when they run."""

import atexit
import gc
import signal
import sys
from io import TextIOWrapper
from typing import Annotated, Any, NoReturn

import typer

from ..errors import QRewriteError
from . import authoring, quantizing, reviewing
from .printing import complain, emit

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        emit(f"qrewrite {version('qrewrite')}")
        raise typer.Exit


@app.callback(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
def _top(
    version: Annotated[
        bool,
        typer.Option(
            "--version", callback=_print_version, is_eager=True, help="Print the version and exit."
        ),
    ] = False,
) -> None:
    """Quantize and rewrite .tflite models, by rules written in YAML.

    \b
    Examples:
      qrewrite apply builtin model.tflite --data calib.npz
      qrewrite compare model.tflite model.int8.tflite --data eval.npz

    Exit status: 0 done, 1 a problem with the model, data or rules, 2 wrong usage.
    """


_COMMANDS: list[Any] = [*quantizing.COMMANDS, *reviewing.COMMANDS, *authoring.COMMANDS]
for _command in _COMMANDS:
    app.command()(_command)

_ENDINGS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


def _unwind(number: int, _: object) -> NoReturn:
    """Leave through every `finally`, which a second signal must not cut short."""
    for ending in _ENDINGS:
        signal.signal(ending, signal.SIG_IGN)
    sys.exit(128 + number)


def main() -> None:
    for ending in _ENDINGS:
        if signal.getsignal(ending) != signal.SIG_IGN:  # As under nohup.
            signal.signal(ending, _unwind)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Most objects last to the end, and looking for cycles among them takes a sixth of a short run.
    gc.set_threshold(1_000_000, 1, 1)
    atexit.register(gc.freeze)
    run(sys.argv[1:])


def run(arguments: list[str]) -> None:
    """Run one command, and exit with its status."""
    try:
        app(arguments, prog_name="qrewrite")
    except (QRewriteError, OSError) as error:
        complain(str(error))
        sys.exit(1)
    except MemoryError:
        complain("out of memory; free some, or use fewer or smaller samples")
        sys.exit(1)
