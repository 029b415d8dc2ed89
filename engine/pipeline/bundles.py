"""Puts a result back into the bundle that it came from, with the bundle's other models."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from ..errors import ModelError, RequestError
from ..ir.model import Model
from ..tflite.bundle import SUFFIX, Bundle, Section
from ..tflite.reader import read
from .delivery import deliver
from .generation import try_generating
from .job import Job, open_job
from .request import JobRequest
from .saving import replacing
from .summary import Summary
from .trials import choose
from .wording import size

# Quantizes the job's own model into a file. The output will hold so many bytes besides.
Delivery = Callable[[Path | None, int], Summary]


def with_companions(job: Job) -> Model:
    """The graphs of all the models that will be quantized, for looking up names."""
    others = [read(section) for section in _companions(job.bundle)] if job.bundle else []
    return Model([graph for model in (job.model, *others) for graph in model.graphs])


def packaged(
    job: Job, request: JobRequest, path: Path | None, verify: bool, delivery: Delivery
) -> Summary:
    """Writes a bundle if the job's model is from one, unless `path` asks for a .tflite file."""
    bundle, suffix = job.bundle, path.suffix.lower() if path else None
    if not bundle:
        if suffix == SUFFIX:
            raise RequestError(
                f"the output {path} would hold a model alone, as the input is no bundle; name a "
                f".tflite file, or pass the exporter's {SUFFIX} file as the model"
            )
        return delivery(path, 0)
    if suffix != ".tflite":
        return _repacked(job, bundle, request, path, verify, delivery)
    if len(bundle.models) > 1:
        names = ", ".join(model.name for model in bundle.models)
        raise RequestError(
            f"the output {path} can hold one model, and the bundle has several ({names}); "
            f"name a {SUFFIX} file"
        )
    job.notes.append(
        "This is the model alone, without the bundle's tokenizer and metadata. For LiteRT-LM, "
        f"name a {SUFFIX} file."
    )
    return delivery(path, 0)


def _repacked(
    job: Job,
    bundle: Bundle,
    request: JobRequest,
    path: Path | None,
    verify: bool,
    delivery: Delivery,
) -> Summary:
    results = {each: _quantized(each, job, request, verify) for each in _companions(bundle)}
    job.warnings += [
        f"the section {model.name} is left as it is, since its weights are in a section apart"
        for model in bundle.models
        if bundle.has_weights_apart(model)
    ]
    around = bundle.size_around(bundle.main, results)
    results[bundle.main] = job.runner.scratch(".tflite")
    summary = delivery(results[bundle.main], around)
    written = job.runner.scratch(SUFFIX)  # LiteRT-LM goes by the name, so a draft will not do.
    with written.open("wb") as file:
        bundle.write(file, results)
    if verify:
        summary = try_generating(job.runner, bundle, written, summary)
    job.watch.check()
    if path:
        with replacing(path) as draft:
            shutil.copyfile(written, draft)
    return replace(
        summary,
        path=path,
        model=None if path else written.read_bytes(),
        bytes_before=bundle.size,
        bytes_after=written.stat().st_size,
    )


def _companions(bundle: Bundle) -> list[Section]:
    others = (model for model in bundle.models if model != bundle.main)
    return [model for model in others if not bundle.has_weights_apart(model)]


def _quantized(section: Section, main: Job, request: JobRequest, verify: bool) -> Path:
    """Data, statistics and changes to the interface describe the main model, so none is used."""
    shared = JobRequest(
        request.rules,
        request.model,
        recipe=None if main.configuration.recipe.needs_ranges else request.recipe,
        target=request.target,
        runtime=request.runtime,
        allow_float=request.allow_float,
        only=request.only,
        skip=request.skip,
        settings=request.settings,
    )
    path = main.runner.scratch(".tflite")
    try:
        job = open_job(main.runner, shared, main.configuration.program, section=section)
        summary = deliver(job, choose(job), path, verify)
    except (ModelError, RequestError) as error:
        raise type(error)(f"in the section {section.name}, {error}") from None
    main.warnings += [
        f"in the section {section.name}, {warning}"
        for warning in summary.warnings
        if warning not in main.warnings
    ]
    main.notes.append(
        f"The section {section.name} went from {size(section.size)} to "
        f"{size(summary.bytes_after)}, with the recipe {summary.recipe} and no data."
    )
    return path
