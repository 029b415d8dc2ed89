"""Makes the best model that fits a size. Bits are dealt out once, between `balance` and `round`."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import partial

from ...errors import RequestError
from ...language.contract import LIMITS_SIZE, NARROW_PRECISION, PRECISION, REASON
from ...language.phases import Phase
from ...rewrite.catalogue import is_integer
from ...runtime.calibration import measure
from ...tflite.writer import written_size
from ..job import Job
from ..measuring import Measurer
from ..phases import Outcome, Pipeline
from ..summary import Spending
from ..trials import Choice, Search
from ..wording import size
from .knapsack import best_within
from .offers import Appraiser, Offer, operators_of

_SAMPLES, _PASSAGES = 16, 2  # A ranking needs few.


@dataclass(frozen=True)
class Budget:
    limit: int  # For the whole file.
    around: int = 0  # What the file holds besides the model.

    def spare(self, outcome: Outcome) -> int:
        return self.limit - self.around - written_size(outcome.model)


def choose_within(job: Job, budget: Budget) -> Choice:
    """As `choose`, for a file that keeps to the budget."""
    if not job.configuration.program.function(NARROW_PRECISION, None):
        raise RequestError("--max-size needs the built-in rules; add `extends: builtin` to yours")
    job.configuration = job.configuration.after({LIMITS_SIZE: True})
    return _Fitting(job, budget).best()


class _Fitting:
    def __init__(self, job: Job, budget: Budget) -> None:
        self._job, self._budget, search = job, budget, Search(job)
        self._usual = search.best() if search.has_alternatives else None
        self._settings = self._usual.settings if self._usual else {}
        self._configuration = job.configuration.after(self._settings)
        self._measurer = search.measurer
        self._balanced = search.pipeline.run(self._settings, until=Phase.BALANCE)
        self._model = self._balanced.model.copy()  # The appraiser's marks go no further.
        self._appraiser = Appraiser(self._configuration.context(self._model))
        self._offers = self._appraiser.offers()

    def best(self) -> Choice:
        offers, spare = self._offers, self._budget.spare
        if not any(reader.is_narrow for offer in offers for reader in offer.readers):
            all_wide = range(len(offers))
            usual = self._usual or Choice({}, self._finished(all_wide, self._measurer))
            if spare(usual.outcome) >= 0:
                return replace(usual, spending=self._spending(all_wide))
        room = spare(self._smallest())
        if room < 0:
            raise self._refusal(room)
        costs, gains = [offer.cost for offer in offers], self._gains()
        while True:
            chosen = best_within(costs, gains, room)
            outcome = self._finished(chosen, self._measurer)
            if (left := spare(outcome)) >= 0:
                return Choice(self._settings, outcome, spending=self._spending(chosen))
            if not chosen:
                raise self._refusal(left)
            # A mix may need conversions that the costs do not foresee.
            room = sum(costs[place] for place in chosen) + left

    def _smallest(self) -> Outcome:
        """Data changes no size where activations are float, so it is spared there."""
        has_ranges = is_integer(self._configuration.settings[PRECISION])
        return self._finished((), self._measurer if has_ranges else None)

    def _gains(self) -> list[float]:
        job = self._job
        if not job.samples:
            return self._appraiser.gains(self._offers, None)
        few = job.samples.take(_PASSAGES if job.samples.passages else _SAMPLES)
        ranking = partial(measure, job.runner, self._model, few, label="Ranking weights")
        return self._appraiser.gains(self._offers, ranking)

    def _finished(self, widened: Collection[int], measurer: Measurer | None) -> Outcome:
        start = self._balanced.copy()
        operators = operators_of(start.model)
        for place, offer in enumerate(self._offers):
            is_wide = place in widened
            for reader in (each for each in offer.readers if each.is_narrow == is_wide):
                operators[reader.place].settings |= {
                    PRECISION: reader.wide if is_wide else reader.narrow,
                    REASON: f"--max-size has {'room' if is_wide else 'no room'} for 8 bits",
                }
        if not measurer:
            for tensor in (tensor for graph in start.model.graphs for tensor in graph.tensors):
                tensor.observed = {}
        pipeline = Pipeline(self._configuration, self._job.model, measurer)
        pipeline.resume_from(start)
        return pipeline.run()

    def _spending(self, widened: Collection[int]) -> Spending:
        wide: list[Offer] = []
        narrow: list[Offer] = []
        for place, offer in enumerate(self._offers):
            (wide if place in widened else narrow).append(offer)
        wide.sort(key=lambda offer: -offer.cost)
        return Spending(
            self._budget.limit,
            {offer.name: offer.weights for offer in wide},
            {offer.name: offer.weights for offer in narrow},
            sum(offer.cost for offer in wide),
        )

    def _refusal(self, spare: int) -> RequestError:
        limit, least = self._budget.limit, self._budget.limit - spare
        how = "with int4 weights wherever they can be"
        if not self._offers:
            how = "as this recipe and target leave no weights a choice of bits"
        return RequestError(
            f"the result cannot fit --max-size {size(limit)}: the smallest is {size(least)} "
            f"({least} bytes), {how}; allow at least that"
        )
