"""Quantize or rewrite a model."""

from collections.abc import Iterable, Mapping
from typing import Any

from ..data.samples import ImageOptions
from ..errors import RequestError
from ..language.source import unknown
from ..rewrite.builtins.lists import glob
from ..rewrite.compiling.program import release_number
from ..runtime.runner import Progress, Runner
from .delivery import deliver, destination
from .job import Job, open_job
from .model_sources import ModelSource, PathLike
from .summary import Summary
from .trials import choose


def apply(
    rules: PathLike,
    model: ModelSource,
    output: PathLike | None = None,
    *,
    data: Any = None,
    images: ImageOptions | None = None,
    stats: Iterable[PathLike] = (),
    recipe: str | None = None,
    target: str | None = None,
    runtime: str | None = None,
    input_type: str | None = None,
    output_type: str | None = None,
    allow_float: bool = True,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
    settings: Mapping[str, Any] | None = None,
    verify: bool = True,
    progress: Progress | None = None,
) -> Summary:
    """Apply `rules` (a folder, a file or "builtin") to `model` (a path or bytes).

    The result goes to the file or folder `output` or, without one, to `Summary.model`. `data` is
    a path, arrays, or any iterable of samples. The rest are as on the command line.
    """
    requested = requested_settings(runtime, input_type, output_type, allow_float, only, skip)
    with Runner(progress) as runner:
        if verify or data is not None:
            runner.start()
        job = open_job(
            runner,
            rules,
            model,
            data=data,
            images=images,
            stats=several(stats),
            recipe=recipe,
            target=target,
            settings=requested | dict(settings or {}),
        )
        path = destination(job, output)
        _check_globs(job)
        return deliver(job, choose(job), path, verify)


def requested_settings(
    runtime: str | None,
    input_type: str | None,
    output_type: str | None,
    allow_float: bool,
    only: Iterable[str],
    skip: Iterable[str],
) -> dict[str, Any]:
    """The settings behind the flags that were given."""
    if runtime and not release_number(runtime):
        raise RequestError(f"{runtime!r} is not a runtime release; give one such as 2.13")
    flags = {
        "runtime": runtime and release_number(runtime),
        "input_type": input_type,
        "output_type": output_type,
        "only": several(only),
        "skip": several(skip),
    }
    given: dict[str, Any] = {name: value for name, value in flags.items() if value}
    return given if allow_float else given | {"allow_float": False}


def several(values: Any) -> tuple[Any, ...]:
    """One name or path counts as a list of one."""
    return (
        tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
    )


def _check_globs(job: Job) -> None:
    names = [operator.name for graph in job.model.graphs for operator in graph.operators]
    for flag in ("only", "skip"):
        for pattern in map(str, several(job.configuration.settings.get(flag) or ())):
            if not any(glob(name, (pattern,)) for name in names):
                raise RequestError(f"--{flag} matches nothing: {unknown('name', pattern, names)}")
