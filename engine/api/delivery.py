"""Writes a rewritten model, once the target's runtimes have accepted it."""

from pathlib import Path

from ..errors import ModelError, RequestError
from ..ir.model import Model
from ..rewrite.values import show
from ..runtime.comparison import Score
from ..runtime.verification import check_runs
from ..tflite.writer import write
from . import census
from .job import Job, PathLike
from .saving import replacing
from .search import Choice
from .summary import Summary

_SAMPLES_TO_VERIFY, _SAMPLES_TO_SCORE = 2, 8


def destination(job: Job, output: PathLike | None) -> Path | None:
    """In a folder, the file is NAME.RECIPE.tflite."""
    if output is None:
        return None
    path, source = Path(output), job.source
    if path.is_dir():
        stem = source.stem if isinstance(source, Path) else "model"
        path /= f"{stem}.{job.configuration.recipe.recipe}.tflite"
    if isinstance(source, Path) and path.exists() and path.samefile(source):
        raise RequestError(f"the output {path} is the input, which would be lost; name another")
    if not path.parent.is_dir():
        raise RequestError(f"there is no folder {path.parent}; make it, or name another output")
    return path


def deliver(job: Job, choice: Choice, path: Path | None, verify: bool) -> Summary:
    model, configuration, score = choice.outcome.model, job.configuration, choice.score
    departures = census.departures(model, configuration)
    if configuration.settings.get("allow_float") is False:
        _refuse_float(departures)
    written = path or job.runner.scratch(".tflite")
    with replacing(written) as draft:
        with draft.open("wb") as file:
            write(model, file)
        engines = _verify(job, draft, model) if verify else []
        score = score or _score(job, draft, model, engines)
        size = draft.stat().st_size
    return Summary(
        recipe=str(configuration.recipe.recipe),
        target=str(configuration.target.target),
        path=path,
        model=None if path else written.read_bytes(),
        bytes_before=job.size,
        bytes_after=size,
        operators=census.count(model),
        departures=departures,
        sqnr=score.sqnr if score and score.by_output else None,
        sqnr_by_output={each.name: each.sqnr for each in score.by_output} if score else {},
        techniques={str(name): show(value) for name, value in choice.settings.items()},
        rules={str(name): times for name, times in sorted(choice.outcome.fired.items())},
        verified_on=engines,
        notes=job.notes,
        warnings=[*job.warnings, *choice.outcome.warnings],
    )


def _refuse_float(departures: list[census.Departure], shown: int = 10) -> None:
    floats = [each for each in departures if each.precision == census.FLOAT32]
    if floats:
        lines = [f"  {each.kind} {each.name!r}: {each.reason}" for each in floats[:shown]]
        lines += [f"  and {len(floats) - shown} more"] * (len(floats) > shown)
        heading = "these operators would stay float; drop --no-float, or remove them from the model"
        raise RequestError("\n".join([f"{heading}:", *lines]))


def _verify(job: Job, path: Path, model: Model) -> list[str]:
    """The engines that ran it. One that cannot run the original either proves nothing."""
    samples, passed = job.samples and job.samples.take(_SAMPLES_TO_VERIFY), list[str]()
    for engine in job.configuration.target.verify:
        verdict = check_runs(job.runner, path, model, samples, engine)
        if verdict.ok:
            passed.append(engine)
            if verdict.cpu_operators:
                job.warnings.append(f"Vela leaves on the CPU: {', '.join(verdict.cpu_operators)}")
        elif not verdict.available:
            job.warnings.append(f"not verified: {verdict.message}")
        elif (
            engine in ("xnnpack", "cpu")
            and not (before := check_runs(job.runner, job.path, job.model, samples, engine)).ok
        ):
            job.warnings.append(f"not verified, as the input does not run either. {before.message}")
        else:
            raise ModelError(
                f"the result does not run, so it was not written. {verdict.message}. "
                "Keep the operator float with --skip, or try another recipe"
            )
    return passed


def _score(job: Job, path: Path, model: Model, engines: list[str]) -> Score | None:
    if not job.samples or not {"xnnpack", "cpu"} & set(engines):
        return None
    reference = job.reference(job.samples.take(_SAMPLES_TO_SCORE))
    return reference.score(path, model, xnnpack="xnnpack" in engines)
