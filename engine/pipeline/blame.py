"""Says why a result is poor, and what to try next."""

from contextlib import suppress

from ..errors import ModelError
from ..ir.model import Model
from ..ir.names import short_name
from ..language.contract import PRECISION
from ..rewrite.catalogue import is_integer
from ..runtime.scoring import Score
from .job import Job
from .wording import decibels

POOR_DB = 20  # The error is a tenth of the signal.
_NAMED, _SAMPLES = 3, 4


def poor_result(job: Job, model: Model, score: Score) -> list[str]:
    """A warning, unless the recipe only compresses weights, which leaves nothing to tune."""
    configuration = job.configuration
    if not is_integer(configuration.settings[PRECISION]):
        return []
    worst = min(score.by_output, key=lambda output: output.sqnr)
    verdict = f"the result is poor: {decibels(worst.sqnr)} at {short_name(worst.name)!r}"
    if not configuration.recipe.trials:
        return [f"{verdict}. This recipe has no accuracy rules; try --recipe int8"]
    names = ", ".join(_blamed(job, model))
    blame = f"The most error arises in {names}. " if names else ""
    return [
        f"{verdict}. {blame}Try `qrewrite tune RULES MODEL --data DATA --min-sqnr 30`, "
        "or see each layer with `qrewrite compare`"
    ]


def _blamed(job: Job, model: Model) -> list[str]:
    from .layer_errors import compare_layers, culprits

    assert job.samples
    with suppress(ModelError):  # The warning stands without names.
        layers = compare_layers(job.runner, job.model, model, job.samples.take(_SAMPLES))
        worst = dict.fromkeys(group[-1] for _, group in culprits(layers))
        return [f"{layer.kind} {short_name(layer.name)!r}" for layer in worst][:_NAMED]
    return []
