"""Measures how far a language model's predictions are from the original's."""

from math import inf, isnan, nan
from pathlib import Path

import numpy as np

from ..data.interface import EntryPoint, entries
from ..data.passages import Passages
from ..data.samples import Samples
from ..ir.model import Model
from ..numerics.format import Array
from .abridging import Abridgement
from .calls import Execution
from .child.predictions import record_logits, score_logits
from .child.reading import Script, Turn
from .runner import RunError, Runner
from .scoring import OutputScore, Score, TextScore
from .staging import execution, on_either_engine, working_copy


class TextReference:
    """The original's logits for the second half of each passage that was set aside.

    They come from its abridgement. A model that is scored runs whole, as it will in use.
    """

    def __init__(self, runner: Runner, model: Model, samples: Samples) -> None:
        assert samples.passages
        self._runner, self._saved = runner, runner.scratch()
        self._interface, self._passages = list(samples.interface), samples.passages
        decoder, short = self._passages.decoder, Abridgement(model, self._passages)
        outputs = entries(short.model)[decoder.decode.entry].outputs
        short.keep([slot.tensor for slot in outputs if slot.name == decoder.logits])
        script = Script.of([short.turns(ids, _places(ids)) for ids in self._passages.scored])
        with working_copy(runner, short.model) as path:

            def attempt(engine: str) -> None:
                job = self._execution(path, short.model, entries(short.model), engine)
                label = "Running the original"
                runner.call(label, script.steps, record_logits, job, script, decoder, self._saved)

            try:
                on_either_engine(attempt)
            except RunError as error:
                raise RunError(f"LiteRT cannot run the original model: {error}") from None

    def score(
        self, path: Path, model: Model, engine: str = "xnnpack", label: str = "Comparing"
    ) -> Score:
        """Score the file `path`, which holds `model`. Raises `ModelError` if it does not run."""
        scored, decoder = self._passages.scored, self._passages.decoder
        job = self._execution(path, model, self._interface, engine)
        script = Script.of([_in_use(self._passages, ids) for ids in scored])
        truth = [int(ids[place + 1]) for ids in scored for place in _places(ids)]
        sums = self._runner.call(
            label, script.steps, score_logits, job, script, decoder, self._saved, truth
        )
        count = len(truth)
        with np.errstate(over="ignore"):
            before, after = np.exp(np.array([sums.surprise_before, sums.surprise_after]) / count)
        kl = inf if isnan(sums.divergence) else max(sums.divergence / count, 0.0)
        text = TextScore(kl, sums.logits.agreed / count, float(before), float(after), count)
        output = OutputScore(decoder.logits, sums.logits.sqnr, text.agreement)
        return Score((output,), nan, len(scored), text)

    def _execution(
        self, path: Path, model: Model, interface: list[EntryPoint], engine: str
    ) -> Execution:
        """The logits are the first output of decode."""
        decoder, place = self._passages.decoder, self._passages.decoder.decode.entry
        outputs = sorted(interface[place].outputs, key=lambda slot: slot.name != decoder.logits)
        interface = list(interface)
        interface[place] = interface[place]._replace(outputs=outputs)
        return execution(Path(path), model, interface, engine, self._runner.threads)


def _places(passage: Array) -> range:
    return range(len(passage) // 2, len(passage) - 1)


def _in_use(passages: Passages, ids: Array) -> list[Turn]:
    """Prefill reads the first half. The mask hides any more that its last call has read."""
    prefill, decode, places = passages.prefill, passages.decoder.decode, _places(ids)
    starts = range(0, places.start, prefill.length)
    return [
        *(Turn(prefill, ids[start : start + prefill.length], start) for start in starts),
        *(Turn(decode, ids[place : place + 1], place) for place in places),
    ]
