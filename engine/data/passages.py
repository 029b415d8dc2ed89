"""Cuts a run of token ids into passages: some to calibrate on, and others to score by."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..errors import DataError
from ..language.contract import CALIBRATION_TOKENS, PASSAGE_TOKENS, SCORED_TOKENS
from ..numerics.format import Array
from .decoder import LanguageModel, Stage, as_decoder, find_decoder
from .interface import EntryPoint
from .spool import Sample
from .text import TokenizerSource, Tokens, text_files, token_ids, tokenize


@dataclass(frozen=True, eq=False)
class Passages:
    """Each is as long as a whole number of calls of `prefill`."""

    decoder: LanguageModel
    prefill: Stage
    fitted: Sequence[Array]
    scored: Sequence[Array]

    def take(self, count: int) -> "Passages":
        return replace(self, fitted=self.fitted[:count], scored=self.scored[:count])

    def first_calls(self) -> Iterator[Sample]:
        """One for each signature, from an empty cache: enough to check a model and to time it."""
        ids = np.concatenate(self.scored)
        for number, stage in enumerate(sorted([*self.decoder.prefills, self.decoder.decode])):
            inputs = [feed.value(np.resize(ids, stage.length), 0) for feed in stage.feeds]
            yield Sample(number, stage.entry, [inputs], is_sequence=False)


def read_passages(
    data: object,
    tokenizer: TokenizerSource | None,
    interface: Sequence[EntryPoint],
    settings: Mapping[str, Any],
    note: Callable[[str], None],
    calibrates: bool = True,
) -> Passages | None:
    """None unless `data` is text, or token ids for a language model."""
    tokens: Tokens | None
    found = find_decoder(interface, settings)
    # To any other model, a text file is a list of paths or a stray.
    if (found or tokenizer is not None) and (files := text_files(data)):
        decoder, tokens = as_decoder(interface, settings), tokenize(files, tokenizer)
    elif found and (tokens := token_ids(data)):
        decoder = found
    else:
        return None
    _check_ids(tokens.ids, decoder)
    longest = min(settings[PASSAGE_TOKENS], decoder.context or settings[PASSAGE_TOKENS])
    fitting = [stage for stage in decoder.prefills if stage.length <= min(longest, len(tokens.ids))]
    prefill = fitting[-1] if fitting else decoder.prefills[0]
    length = max(longest // prefill.length, 1) * prefill.length
    passages = _cut(tokens, length, prefill.length)
    to_fit, to_score = (-(-settings[n] // length) for n in (CALIBRATION_TOKENS, SCORED_TOKENS))
    if calibrates:
        scored, rest = _spread(passages, min(to_score, max(len(passages) // 5, 1)))
        fitted = _spread(rest, to_fit)[0]
    else:
        scored, fitted = _spread(passages, to_score)[0], []
    used = sum(len(each) - len(tokens.opening) for each in (*fitted, *scored))
    if used < len(tokens.ids):
        is_capped = len(fitted) + len(scored) < len(passages)
        setting = CALIBRATION_TOKENS if calibrates else SCORED_TOKENS
        why = f"The setting {setting} bounds them" if is_capped else "The rest do not fill a call"
        note(f"Of {len(tokens.ids):,} tokens, {used:,} were used. {why}.")
    if calibrates and not fitted:
        note("The text is one passage, so it both calibrates and scores, which flatters the score.")
        fitted = scored
    return Passages(decoder, prefill, fitted, scored)


def _check_ids(ids: Array, decoder: LanguageModel) -> None:
    if (strays := ids[(ids < 0) | (ids >= decoder.vocabulary)]).size:
        raise DataError(
            f"the data has the token id {strays[0]}, but the model knows {decoder.vocabulary:,} "
            "tokens. Use the tokenizer that came with the model"
        )


def _cut(tokens: Tokens, length: int, call: int) -> list[Array]:
    opening, step = np.array(tokens.opening, int), length - len(tokens.opening)
    starts = range(0, len(tokens.ids), step)
    pieces = (np.concatenate([opening, tokens.ids[start : start + step]]) for start in starts)
    passages = [piece[: len(piece) // call * call] for piece in pieces if len(piece) >= call]
    if not passages:
        raise DataError(
            f"the data has {len(tokens.ids)} tokens, and the model reads {call} at a time. "
            "Give more: a few thousand words are enough"
        )
    return passages


def _spread(passages: list[Array], count: int) -> tuple[list[Array], list[Array]]:
    """Up to `count` from all over the text, and the others."""
    count = min(count, len(passages))
    chosen = {(2 * n + 1) * len(passages) // (2 * count) for n in range(count)}
    others = [each for place, each in enumerate(passages) if place not in chosen]
    return [passages[place] for place in sorted(chosen)], others
