"""Gathers the commands into one program. They import the rest only when they run."""

from typing import Annotated, Any

import typer

from . import authoring, quantizing, reviewing
from .printing import emit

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
