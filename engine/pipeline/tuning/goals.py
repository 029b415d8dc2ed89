"""What a tuned model must reach: an SQNR, or nearly the original's grade by the user's measure."""

from dataclasses import replace
from math import ceil, inf, isfinite, isnan
from typing import Protocol

from ...data.samples import Samples
from ...errors import ModelError, RequestError
from ...ir.model import Model
from ...runtime.grading import Grader, Measure
from ...runtime.runner import RunError
from ...runtime.scoring import Score
from ...runtime.staging import on_either_engine, working_copy
from ..estimate import novel_samples
from ..job import Job
from ..wording import counted, decibels

_MOST_SCORED, _MOST_SPLICED = 200, 600
_ROUNDING = 1e-9  # A drop of exactly what is allowed is allowed.


class Goal(Protocol):
    flag: str  # The one that sets it.
    asked: str  # As on the command line.
    least: float

    def figure(self, model: Model, label: str) -> float:
        """Higher is better, and minus infinity is for a model that does not run."""

    def spell(self, figure: float) -> str: ...

    def advice(self, figure: float) -> str:
        """What to ask for instead, if this is the best to be had."""


class Scorer:
    """The lower of the SQNRs on the user's samples, which flatter, and on spliced ones."""

    def __init__(self, job: Job, samples: Samples) -> None:
        self.judge = job.judge(samples.take(_MOST_SCORED))
        novel = novel_samples(job, _MOST_SPLICED)
        try:
            self._second = job.judge(novel) if novel else None
        except ModelError:  # A model may refuse a mixture.
            self._second = None
        self.spliced = len(novel) if novel and self._second else 0

    def score(self, model: Model, label: str) -> Score | None:
        real = self.judge.score(model, label)
        novel = real and self._second and self._second.score(model, label)
        if not real or not novel:
            return real
        others = {output.name: output for output in novel.by_output}
        pairs = ((output, others.get(output.name, output)) for output in real.by_output)
        return replace(real, by_output=tuple(min(p, key=lambda each: each.sqnr) for p in pairs))


class SqnrGoal:
    flag = "--min-sqnr"

    def __init__(self, scorer: Scorer, least: float) -> None:
        self._scorer, self.least, self.asked = scorer, least, f"{self.flag} {least:g}"

    def figure(self, model: Model, label: str) -> float:
        score = self._scorer.score(model, label)
        return score.sqnr if score else -inf

    def spell(self, figure: float) -> str:
        return decibels(figure)

    def advice(self, figure: float) -> str:
        return f"Ask for at most {figure // 1:g}"


class DropGoal:
    flag = "--max-drop"

    def __init__(self, job: Job, labels: object, measure: Measure | None, drop: float) -> None:
        assert job.samples
        self._job, self._samples, self._is_top1 = job, job.samples, measure is None
        self._grader = Grader(job.runner, job.samples, labels, measure)
        try:
            self.original = self._grade_float(job.intended or job.model)
        except RunError:
            self.original = self._grade_float(job.prepared())
        if not isfinite(self.original):
            raise RequestError(f"the measure gives {self.original} for the original; give a number")
        self.least, self.asked = self.original - drop - _ROUNDING, f"{self.flag} {drop:g}"
        if labels is None and len(job.samples) < job.samples.given:
            job.warnings.append(
                "the measure gets no rows for the skipped samples. If it needs each sample's "
                "answer, pass those as `labels`, which are kept in step"
            )

    def figure(self, model: Model, label: str) -> float:
        with working_copy(self._job.runner, model) as path:
            try:
                grade = self._grader.grade(path, model, self._job.judging_engine)
            except ModelError:
                return -inf
        return -inf if isnan(grade) else grade

    def spell(self, figure: float) -> str:
        return f"{figure:.2f}%" if self._is_top1 else f"{figure:.6g}"

    def advice(self, figure: float) -> str:
        drop = self.original - figure
        drop = ceil(100 * drop) / 100 if self._is_top1 and isfinite(drop) else 1.01 * drop
        return f"The original has {self.spell(self.original)}. Allow at least {drop:.4g}"

    def note(self, figure: float) -> str:
        return (
            f"{'Top-1' if self._is_top1 else 'The measure'} is {self.spell(figure)}, and the "
            f"original's {self.spell(self.original)}, on {counted(len(self._samples), 'sample')}."
        )

    def _grade_float(self, model: Model) -> float:
        with working_copy(self._job.runner, model) as path:
            return on_either_engine(lambda engine: self._grader.grade(path, model, engine))
