"""Searches for the cheapest mix of precisions that reaches a goal."""

from itertools import groupby
from math import inf

from ...errors import RequestError
from ...ir.graph import Operator
from ...language.contract import (
    ALLOW_FLOAT,
    AVOID_FLOAT,
    FORESEE,
    PRECISION,
    TUNED_FLOAT,
    TUNED_INT16,
)
from ...language.phases import Phase
from ...rewrite.catalogue import is_integer
from ...runtime.scoring import Score
from ..configuration import Settings
from ..job import Job
from ..judging import Judge, noise
from ..phases import Pipeline
from ..wording import decibels
from .ranking import Names, costs, expected_runs, ranked, shortest

FORESIGHT: Settings = {FORESEE: 16}


class Mixer:
    def __init__(self, job: Job, pipeline: Pipeline, techniques: Settings, judge: Judge) -> None:
        self._pipeline, self._techniques = pipeline, techniques
        self._settings = job.configuration.settings
        self._judge = judge
        model = pipeline.run(techniques, Phase.BALANCE).model
        self._cost = costs(model, self._is_narrow)
        self._order = sorted(self._cost, key=model.places().__getitem__)
        self._scores: dict[tuple[frozenset[str], ...], Score | None] = {}
        self._ranking: Names | None = None
        # XNNPACK runs float faster than LiteRT runs int16, so there int16 is never the cheaper.
        self._uses_float = self._settings.get(ALLOW_FLOAT) is not False
        self._uses_int16 = not self._uses_float or bool(self._settings.get(AVOID_FLOAT))

    def cheapest(self, goal: float) -> Settings:
        if self._sqnr() >= goal:
            return self._lists((), ())
        everything, floats = tuple(self._cost), tuple[str, ...]()
        if not self._uses_float and self._sqnr((), everything) < goal:
            raise self._out_of_reach(self._sqnr((), everything), "in int16 throughout")
        order = self._ranked()
        rest = order if self._uses_int16 else ()
        if self._sqnr((), rest) < goal:
            # Some operator must stay integer, or there is nothing to write.
            if (most := self._sqnr(order[:-1], rest)) < goal:
                raise self._out_of_reach(most, "with all operators but one in float")
            floats = shortest(order[:-1], lambda names: self._sqnr(names, rest) >= goal)
        wide = shortest(rest[len(floats) :], lambda names: self._sqnr(floats, names) >= goal)
        return self._lists(floats, wide)

    def _lists(self, floats: Names, wide: Names) -> Settings:
        return {TUNED_FLOAT: self._spans(set(floats)), TUNED_INT16: self._spans(set(wide))}

    def _spans(self, names: set[str]) -> tuple[str | Names, ...]:
        """Operators that follow each other are given by the first and the last."""
        runs = ([*run] for is_in, run in groupby(self._order, names.__contains__) if is_in)
        return tuple(run[0] if len(run) == 1 else (run[0], run[-1]) for run in runs)

    def _is_narrow(self, operator: Operator) -> bool:
        precision = operator.settings.get(PRECISION) or self._settings[PRECISION]
        return is_integer(precision) and any(t.dtype == "float32" for t in operator.tensors())

    def _ranked(self) -> Names:
        def noise_alone(names: Names) -> float:
            return noise(self._score(tuple(self._cost.keys() - set(names)), ()))

        self._ranking = self._ranking or ranked(self._cost, noise_alone)
        return self._ranking

    def _sqnr(self, floats: Names = (), wide: Names = ()) -> float:
        score = self._score(floats, wide)
        return score.sqnr if score else -inf

    def _score(self, floats: Names, wide: Names) -> Score | None:
        key = frozenset(floats), frozenset(wide).difference(floats)
        if key not in self._scores:
            changes = self._techniques | self._lists(floats, wide)
            runs = expected_runs(len(self._cost), self._uses_float + self._uses_int16)
            label = f"Tuning: run {len(self._scores) + 1} of at most {runs + 2}"
            self._scores[key] = self._judge.score(
                self._pipeline.run(changes, keep=False).model, label
            )
        return self._scores[key]

    def _out_of_reach(self, most: float, how: str) -> RequestError:
        plain = self._sqnr()
        other = "" if self._uses_float else ", or drop --no-float"
        return RequestError(
            f"--min-sqnr is out of reach, so nothing was written. The model has {decibels(plain)} "
            f"untuned, and {decibels(most)} {how}. Ask for at most {max(most, plain) // 1:g}{other}"
        )
