"""The command line."""

import sys
from pathlib import Path

import typer

from ..errors import QRewriteError

app = typer.Typer()


@app.command()
def apply(
    rules: str,
    model: Path,
    output: Path | None = typer.Option(None, "-o"),  # noqa: B008
    data: Path | None = None,
    recipe: str | None = None,
) -> None:
    from ..api.apply import apply

    print(apply(rules, model, output or model.parent, data=data, recipe=recipe))


@app.command()
def show(model: Path) -> None:
    from ..ir.text import render
    from ..tflite.reader import read

    print(render(read(model)))


def main() -> None:
    try:
        app()
    except QRewriteError as error:
        sys.exit(f"error: {error}")
