"""What a run did."""

from dataclasses import dataclass, field
from pathlib import Path

from .departures import Departure


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What `apply` or `tune` made."""

    recipe: str
    target: str
    path: Path | None  # Where the model was written.
    model: bytes | None = field(repr=False)  # The model itself, if no output was named.
    bytes_before: int
    bytes_after: int
    operators: dict[str, int]  # How many run at each precision.
    departures: list[Departure]  # Each operator that is not at the recipe's precision, and why.
    sqnr: float | None  # Of the worst output, in dB, if there was data.
    sqnr_by_output: dict[str, float]
    sqnr_samples: int  # How many samples those figures rest on.
    techniques: dict[str, str]  # The settings that trials changed.
    rules: dict[str, int]  # How often each fired.
    verified_on: list[str]
    notes: list[str]
    warnings: list[str]
    own_rules: dict[str, int] | None = None  # The user's among `rules`; None if there are none.
    rewrites_checked_on: str | None = None  # What the float model was compared on, if it was.
    wrong_rules: list[str] = field(default_factory=list)  # In version 1, those that failed that.
