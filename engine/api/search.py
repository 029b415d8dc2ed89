"""Tries a recipe's techniques in turn, and keeps those that help on samples set aside."""

from dataclasses import dataclass
from math import inf, log10

from ..errors import ModelError
from ..ir.model import Model
from ..runtime.comparison import Reference, Score
from ..runtime.runner import Runner
from ..tflite.writer import write
from .configuration import Configuration, Settings
from .pipeline import Outcome, Pipeline


class Judge:
    """Scores candidates against the original."""

    def __init__(self, runner: Runner, reference: Reference) -> None:
        self._runner, self._reference = runner, reference

    def score(self, model: Model, label: str) -> Score | None:
        path = self._runner.scratch(".tflite")
        with path.open("wb") as file:
            write(model, file)
        try:
            return self._reference.score(path, model, label=label)
        except ModelError:
            return None
        finally:
            path.unlink()


def merit(score: Score | None) -> float:
    """In dB. The worst output counts most, but a gain on another is not lost on it."""
    if not score or not score.by_output:
        return -inf
    noise = [10 ** (-output.sqnr / 10) for output in score.by_output]
    return -10 * log10(sum(noise) / len(noise))


@dataclass(frozen=True)
class Choice:
    settings: Settings
    outcome: Outcome
    score: Score | None


def alternatives(configuration: Configuration) -> dict[str, list[object]]:
    constant, trials = configuration.program.constant, configuration.recipe.trials
    return {
        name: [constant(code) for code in codes]
        for name, codes in trials.items()
        if name not in configuration.pinned
    }


def search(configuration: Configuration, pipeline: Pipeline, judge: Judge) -> Choice:
    outcome = pipeline.run()
    best = Choice({}, outcome, judge.score(outcome.model, "Scoring plain ranges"))
    for name, values in alternatives(configuration).items():
        for value in values:
            settings = best.settings | {name: value}
            outcome = pipeline.run(settings)
            score = judge.score(outcome.model, f"Trying {name}")
            if merit(score) > merit(best.score):
                best = Choice(settings, outcome, score)
    return best
