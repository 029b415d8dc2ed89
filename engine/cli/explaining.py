"""The `explain` command."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from . import options
from .printing import emit, emit_json, printable, progress_bar, table, warn

if TYPE_CHECKING:
    from ..authoring.explain import OperatorStory
    from ..authoring.trace import Attempt, Scale


def explain(
    rules: options.Rules,
    model: options.ModelPath,
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help="A rule, or an operator's name or kind; * is a wildcard."),
    ] = None,
    data: options.Data = None,
    stats: options.Stats = None,
    recipe: options.Recipe = None,
    target: options.Target = None,
    runtime: options.Runtime = None,
    input_type: options.InputType = None,
    output_type: options.OutputType = None,
    only: options.Only = None,
    skip: options.Skip = None,
    assignments: options.Set = None,
    scale: options.Scale = None,
    mean: options.Mean = None,
    std: options.Std = None,
    channel_order: options.ChannelOrder = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Say which rules fired, where each scale came from and, given NAME, why rules missed.

    \b
    Examples:
      qrewrite explain builtin model.tflite --data calib.npz
      qrewrite explain my_rules.yaml model.tflite my_rule --data calib.npz
    """
    from ..authoring.explain import explain

    with progress_bar(quiet) as progress:
        explanation = explain(
            rules,
            model,
            name,
            data=data,
            images=options.image_options(scale, mean, std, channel_order),
            stats=stats or (),
            recipe=recipe,
            target=target,
            runtime=runtime,
            input_type=input_type,
            output_type=output_type,
            only=only or (),
            skip=skip or (),
            settings=options.settings(assignments),
            progress=progress,
        )
    warn(explanation.warnings)
    if json:
        emit_json(explanation)
        return
    kept = "".join(f", {setting}={value}" for setting, value in explanation.techniques.items())
    heading = [
        f"recipe {explanation.recipe}, target {explanation.target}{kept}",
        *explanation.notes,
    ]
    stories = ("\n".join(_story(story)) for story in explanation.operators)
    emit("\n\n".join(["\n".join(heading), *stories]))


def _story(story: "OperatorStory") -> Iterator[str]:
    state = ": ".join(filter(None, [story.precision, story.reason]))
    yield printable(f"{story.kind} {story.name}" + (state and f" ({state})"))
    yield from (_attempt(each, story.kind) for each in story.attempts if each.fired)
    if story.scales:
        yield table(map(_scale, story.scales), indent=2)
    yield from (_attempt(each, story.kind) for each in story.attempts if not each.fired)


def _attempt(attempt: "Attempt", kind: str) -> str:
    verb = "fired " if attempt.fired else "missed"
    at = "" if attempt.at == kind else f" at {attempt.at}"
    line = f"  {verb}  {attempt.phase:7}  {attempt.rule}{at} ({attempt.place})"
    return printable(line) + (f"\n{' ' * 19}{printable(attempt.why)}" if attempt.why else "")


def _scale(scale: "Scale") -> list[str]:
    origin = ": ".join(filter(None, [scale.role, scale.source]))
    return ["scale ", f"{scale.port:7}", scale.format, origin]
