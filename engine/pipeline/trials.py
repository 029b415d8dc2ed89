"""Tries a recipe's techniques in turn, and keeps those that help on samples set aside."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..data.samples import Samples
from ..language.phases import Phase
from ..language.schema import Trial
from ..rewrite.applying.driver import Observer
from ..rewrite.values import truth
from ..runtime.scoring import Score
from .configuration import Configuration, Settings
from .job import Job
from .judging import Judge, merit
from .measuring import Measurer
from .phases import Outcome, Pipeline
from .rewrite_check import adopt_intended

# More samples would hardly change a verdict. A large model gets fewer, as each costs more.
_MOST_JUDGED, _LEAST_JUDGED, _JUDGED_BYTES = 64, 12, 2 << 30


@dataclass(frozen=True)
class Choice:
    settings: Settings  # Those that trials changed.
    outcome: Outcome
    score: Score | None = None  # On the held-out samples, if this very model was scored.


def choose(job: Job, observer: Observer | None = None) -> Choice:
    """Run the rules. An `observer` follows only the run that makes the chosen model."""
    search = Search(job)
    if not observer:
        return search.best()
    best = search.best() if search.has_alternatives else None
    settings = best.settings if best else {}
    pipeline = Pipeline(job.configuration, job.model, search.measurer, observer=observer)
    return Choice(settings, pipeline.run(settings), best.score if best else None)


class Search:
    def __init__(self, job: Job) -> None:
        self._job, self._configuration = job, job.configuration
        if job.samples:
            adopt_intended(job)
        self.measurer: Measurer | None = None
        self._held_out: Samples | None = None
        self._trials = list(_trials(job.configuration))
        values = [item for _, changes in self._trials for item in changes.items()]
        self.tried = dict.fromkeys(name for name, _ in values)
        foresight = None
        if job.samples and job.configuration.recipe.trials:
            fit, self._held_out = job.samples.split()
            self.measurer = Measurer(job.runner, fit, self._held_out)
            foresight = {name: value for name, value in values if value is not False}
        elif job.samples:
            self.measurer = Measurer(job.runner, job.samples)
        self.pipeline = Pipeline(job.configuration, job.model, self.measurer, foresight)

    @property
    def has_alternatives(self) -> bool:
        return bool(self._held_out and self._trials)

    def best(self) -> Choice:
        configuration, trials = self._configuration, self._trials
        if not self.has_alternatives:
            return Choice({}, self.pipeline.run())
        assert self._held_out
        count = min(max(_JUDGED_BYTES // self._job.size, _LEAST_JUDGED), _MOST_JUDGED)
        judge, for_judging = self._judge(self._held_out.take(count))

        def scored(changes: Settings, label: str) -> Score | None:
            return judge.score(self.pipeline.run(changes | for_judging).model, label)

        kept: Settings = {}
        best = scored(kept, "Scoring")
        for trial, changes in trials:
            present = configuration.settings | kept
            is_new = any(present[name] != value for name, value in changes.items())
            conditions = (configuration.program.constant(code, present) for code in trial.when)
            if is_new and all(map(truth, conditions)):
                score = scored(kept | changes, f"Trying {', '.join(changes)}")
                if score is not best and merit(score) > merit(best) + trial.gain:
                    kept, best = kept | changes, score
        kept = {name: v for name, v in kept.items() if v != configuration.settings[name]}
        return Choice(kept, self.pipeline.run(kept), None if for_judging else best)

    def _judge(self, samples: Samples) -> tuple[Judge, Settings]:
        """A judge, and the settings for the copies that it scores, if those make a difference."""
        configuration = self._configuration
        recipe, constant = configuration.recipe, configuration.program.constant
        for_judging: Settings = {name: constant(code) for name, code in recipe.judged_with.items()}
        # A technique that the user has switched on must not round the reference's weights.
        declared = configuration.program.rules.settings
        fixed = {name for trial in recipe.trials for name in trial.set} & configuration.pinned
        exact: Settings = {
            name: constant(declared[name].default) for name in fixed & declared.keys()
        }
        usual = self.pipeline.run(exact, Phase.RANGES)
        changed = self.pipeline.run(exact | for_judging, Phase.RANGES)
        if changed.fired == usual.fired:
            return self._job.judge(samples), {}
        return self._job.judge(samples, changed.model), for_judging


def _trials(configuration: Configuration) -> Iterator[tuple[Trial, Settings]]:
    """Each with the values that it would give, less the settings that the user has chosen."""
    for trial in configuration.recipe.trials:
        free = {name: code for name, code in trial.set.items() if name not in configuration.pinned}
        if free:
            yield trial, {name: configuration.program.constant(code) for name, code in free.items()}
