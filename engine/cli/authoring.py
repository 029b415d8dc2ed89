"""The commands for someone who writes rules and operators."""

from collections import Counter
from pathlib import Path
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from ..api.wording import decibels
from . import options
from .printing import emit, emit_json

if TYPE_CHECKING:
    from ..api.testing import ExampleResult


def test(
    rules: options.Rules,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Rules, operators or examples; * is a wildcard."),
    ] = None,
    update: Annotated[
        bool, typer.Option("--update", help="Write the snapshots, and remove stale ones.")
    ] = False,
    snapshots: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="By default snapshots/ in a rule folder, or NAME.snapshots/ beside NAME.yaml.",
        ),
    ] = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Run the examples beside rules and operators, and compare their snapshots.

    \b
    Examples:
      qrewrite test my_rules.yaml --update
      qrewrite test my_rules.yaml 'fuse_*' TANH
    """
    from ..api.testing import FAILED, run_examples

    def report(result: "ExampleResult") -> None:
        if json or (quiet and result.status != FAILED):
            return
        scores = ", ".join(f"{name} {decibels(sqnr)}" for name, sqnr in result.sqnr.items())
        if result.status == FAILED:
            emit(f"FAIL     {result.name}  {result.place}")
            emit(indent("\n".join(result.problems), "    "))
        else:
            emit(f"{result.status:8} {result.name}  {scores}".rstrip())

    results = run_examples(rules, names or (), update=update, snapshots=snapshots, on_result=report)
    counts = Counter(result.status for result in results)
    if json:
        emit_json({"examples": results})
    elif not quiet:
        tally = ", ".join(f"{count} {status}" for status, count in counts.items())
        emit(tally or f"{rules} has no examples; add `examples` to a rule or an operator")
    if counts[FAILED]:
        raise typer.Exit(1)


COMMANDS = [test]
