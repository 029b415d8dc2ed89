"""Commands that write a model or its statistics."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from ..pipeline.wording import counted
from . import options
from .printing import emit, emit_json, printable, progress_bar, warn

if TYPE_CHECKING:
    from ..pipeline.summary import Summary

Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="A file or folder. The default is NAME.RECIPE.tflite beside the model.",
    ),
]


def apply(
    rules: options.Rules,
    model: options.ModelPath,
    output: Output = None,
    data: options.Data = None,
    stats: options.Stats = None,
    recipe: options.Recipe = None,
    target: options.Target = None,
    runtime: options.Runtime = None,
    input_type: options.InputType = None,
    output_type: options.OutputType = None,
    no_float: options.NoFloat = False,
    only: options.Only = None,
    skip: options.Skip = None,
    assignments: options.Set = None,
    no_verify: Annotated[
        bool, Option("--no-verify", help="Write the result without running it first.")
    ] = False,
    scale: options.Scale = None,
    mean: options.Mean = None,
    std: options.Std = None,
    channel_order: options.ChannelOrder = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Quantize or rewrite a model.

    \b
    Examples:
      qrewrite apply builtin model.tflite --data calib.npz
      qrewrite apply builtin model.tflite --data photos/ --scale 1/255
      qrewrite apply builtin model.tflite --recipe int4 -o small.tflite
    """
    from ..pipeline.apply import apply

    with progress_bar(quiet) as progress:
        summary = apply(
            rules,
            model,
            model.parent if output is None else output,
            data=data,
            images=options.image_options(scale, mean, std, channel_order),
            stats=stats or (),
            recipe=recipe,
            target=target,
            runtime=runtime,
            input_type=input_type,
            output_type=output_type,
            allow_float=not no_float,
            only=only or (),
            skip=skip or (),
            settings=options.settings(assignments),
            verify=not no_verify,
            progress=progress,
        )
    _report(summary, json, quiet)


def calibrate(
    model: options.ModelPath,
    data: options.RequiredData,
    output: Annotated[
        Path,
        options.path_option(
            "--output",
            "-o",
            metavar="FILE",
            help="A statistics file, or a .tflite file: the model with its ranges stored in it.",
        ),
    ],
    update: Annotated[
        bool, Option("--update", help="Widen the ranges that are already there.")
    ] = False,
    rules: Annotated[
        str, Option("--rules", metavar="RULES", help="The rules that `apply` will use.")
    ] = "builtin",
    scale: options.Scale = None,
    mean: options.Mean = None,
    std: options.Std = None,
    channel_order: options.ChannelOrder = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure each tensor's range, to quantize with later.

    \b
    Examples:
      qrewrite calibrate model.tflite --data calib.npz -o stats.json
      qrewrite apply builtin model.tflite --stats stats.json
    """
    from ..pipeline.calibrate import calibrate

    images = options.image_options(scale, mean, std, channel_order)
    with progress_bar(quiet) as progress:
        done = calibrate(
            model, output, data=data, images=images, update=update, rules=rules, progress=progress
        )
    warn(done.warnings)
    if json:
        emit_json(done)
    elif not quiet:
        measured = f"{counted(done.tensors, 'tensor')} over {counted(done.samples, 'sample')}"
        emit(f"Wrote {printable(done.path)}: the ranges of {measured}")


def tune(
    rules: options.Rules,
    model: options.ModelPath,
    data: options.RequiredData,
    min_sqnr: Annotated[
        float, Option("--min-sqnr", metavar="DB", help="What the worst output must reach.")
    ],
    output: Output = None,
    save_rules: Annotated[
        Path | None,
        options.path_option(
            "--save-rules", metavar="FILE", help="Write the choice as a rule file for `apply`."
        ),
    ] = None,
    recipe: options.Recipe = None,
    target: options.Target = None,
    input_type: options.InputType = None,
    output_type: options.OutputType = None,
    no_float: options.NoFloat = False,
    scale: options.Scale = None,
    mean: options.Mean = None,
    std: options.Std = None,
    channel_order: options.ChannelOrder = None,
    json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the cheapest precisions that reach a given accuracy.

    \b
    Example:
      qrewrite tune builtin model.tflite --data calib.npz --min-sqnr 30 --save-rules tuned.yaml
    """
    from ..pipeline.tuning.tune import tune

    with progress_bar(quiet) as progress:
        summary = tune(
            rules,
            model,
            model.parent if output is None else output,
            data=data,
            min_sqnr=min_sqnr,
            save_rules=save_rules,
            images=options.image_options(scale, mean, std, channel_order),
            target=target,
            recipe=recipe,
            input_type=input_type,
            output_type=output_type,
            allow_float=not no_float,
            progress=progress,
        )
    _report(summary, json, quiet)


def _report(summary: "Summary", json: bool, quiet: bool) -> None:
    from .summaries import describe

    warn(summary.warnings)
    if json:
        emit_json(summary)
    elif not quiet:
        emit(describe(summary))


COMMANDS: list[Callable[..., None]] = [apply, calibrate, tune]
