"""Choices of settings, and what is known of the models that they give. Each figure costs a run."""

from contextlib import suppress
from functools import cached_property
from math import inf

from ..data.samples import Samples
from ..ir.model import Model
from ..language.contract import ESTIMATED_TIME
from ..language.phases import Phase
from ..rewrite.frame import Frame
from ..rewrite.values import Miss
from ..runtime.scoring import Score
from .configuration import Configuration, Settings
from .job import Job
from .judging import Judge
from .measuring import Measurer
from .phases import Outcome, Pipeline


class Jury:
    """Makes and scores the candidates of one search. It does no work before it is asked."""

    def __init__(self, job: Job, pipeline: Pipeline, samples: Samples) -> None:
        self._job, self._configuration, self._samples = job, job.configuration, samples
        self.pipeline = pipeline
        constant, asked = job.configuration.program.constant, job.configuration.recipe.judged_with
        self._judged_with: Settings = {name: constant(code) for name, code in asked.items()}
        self._inner_judges: list[Judge | None] = []

    @cached_property
    def output_judge(self) -> Judge:
        return self._job.judge(self._samples)

    def inner_score(self, changes: Settings, label: str) -> tuple[bool, Score | None]:
        """Whether the recipe's `judged_with` makes a difference and, if so, the score under it."""
        if not self._inner_judges:
            self._inner_judges.append(self._inner_judge(changes))
        if not (judge := self._inner_judges[0]):
            return False, None
        return True, judge.score(self.pipeline.run(changes | self._judged_with).model, label)

    def _inner_judge(self, changes: Settings) -> Judge | None:
        if not self._judged_with or self._samples.passages:
            return None
        configuration = self._configuration
        # No technique may round the reference's weights, whoever has switched it on.
        declared, constant = configuration.program.rules.settings, configuration.program.constant
        scored = {name for t in configuration.recipe.trials if t.scored for name in t.set}
        exact = changes | {n: constant(declared[n].default) for n in scored & configuration.pinned}
        usual = self.pipeline.run(exact, Phase.RANGES)
        changed = self.pipeline.run(exact | self._judged_with, Phase.RANGES)
        return (
            None if changed.fired == usual.fired else self._job.judge(self._samples, changed.model)
        )

    @cached_property
    def sketcher(self) -> Pipeline:
        """Calibrates on one sample, which is enough to tell a result's speed."""
        model = self._job.model.copy()
        for tensor in (tensor for graph in model.graphs for tensor in graph.tensors):
            tensor.observed = {}
        return Pipeline(
            self._configuration, model, Measurer(self._job.runner, self._samples.take(1))
        )

    def speedup(self, model: Model) -> float:
        """Over the float model, by the rules' estimate: no clock may decide what is written."""
        time = _estimated_time(self._configuration, model)
        return self.float_time / time if time else 1.0

    @cached_property
    def float_time(self) -> float:
        return _estimated_time(self._configuration, self._job.model)


class Candidate:
    def __init__(self, jury: Jury, changes: Settings, label: str) -> None:
        self.changes, self.jury, self._label = changes, jury, label

    @cached_property
    def outcome(self) -> Outcome:
        return self.jury.pipeline.run(self.changes)

    @cached_property
    def output_score(self) -> Score | None:
        return self.jury.output_judge.score(self.outcome.model, self._label)

    @cached_property
    def score(self) -> Score | None:
        """The one that decides between candidates."""
        is_inner, score = self.jury.inner_score(self.changes, self._label)
        return score if is_inner else self.output_score

    @property
    def sqnr(self) -> float:
        return self.output_score.sqnr if self.output_score else -inf

    @property
    def known_output_score(self) -> Score | None:
        return self.output_score if "output_score" in vars(self) else None

    @cached_property
    def speedup(self) -> float:
        return self.jury.speedup(self.outcome.model)

    @cached_property
    def sketched_speedup(self) -> float:
        return self.jury.speedup(self.jury.sketcher.run(self.changes).model)


def _estimated_time(configuration: Configuration, model: Model) -> float:
    """0 if the rules make no estimates."""
    if not (estimate := configuration.program.function(ESTIMATED_TIME, None)):
        return 0.0
    context, total = configuration.context(model), 0.0
    for operator in (operator for graph in model.graphs for operator in graph.operators):
        context.steps = 0
        with suppress(Miss):
            total += float(estimate.call(Frame(context, operator), operator))
    return total
