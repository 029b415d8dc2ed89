"""Scores candidate models against the original."""

from contextlib import suppress
from hashlib import file_digest
from math import inf, log10
from pathlib import Path

from ..errors import ModelError
from ..ir.model import Model
from ..runtime.runner import Runner
from ..runtime.scoring import Reference, Score
from ..runtime.staging import working_copy
from ..runtime.text_scoring import TextReference


class Judge:
    def __init__(
        self, runner: Runner, reference: Reference | TextReference, engine: str, warnings: list[str]
    ) -> None:
        self._runner, self._reference, self._engine = runner, reference, engine
        self._warnings = warnings
        self._known: dict[bytes, Score | None] = {}

    def score(self, model: Model, label: str) -> Score | None:
        """None if it does not run. Equal models get the very same score, and run only once."""
        with working_copy(self._runner, model) as path:
            with path.open("rb") as file:
                digest = file_digest(file, "sha1").digest()
            if digest not in self._known:
                self._known[digest] = self._run(path, model, label)
        return self._known[digest]

    def _run(self, path: Path, model: Model, label: str) -> Score | None:
        with suppress(ModelError):  # A child may be killed or starved through no fault of a model.
            return self._reference.score(path, model, self._engine, label=label)
        try:
            return self._reference.score(path, model, self._engine, label=label)
        except ModelError as error:
            lost = (
                f'a trial was lost, so the result may be less accurate. At "{label}", the '
                f"candidate failed twice: {error}"
            )
            if lost not in self._warnings:
                self._warnings.append(lost)
            return None


def noise(score: Score | None) -> float:
    """The outputs' mean error power, each as a share of its signal, or else KL, which is alike."""
    if score and score.text:
        return score.text.kl + 1e-30
    if not score or not score.by_output:
        return inf
    return sum(10 ** (-output.sqnr / 10) for output in score.by_output) / len(score.by_output)


def merit(score: Score | None) -> float:
    """In dB. The worst output counts most, but a gain on another is not lost on it."""
    return -10 * log10(noise(score))
