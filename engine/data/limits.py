"""The limits on data. Samples are streamed, so these bound time and disk more than memory."""

from ..errors import DataError

MAX_RUNS = 100_000  # Samples, with each step of a sequence counted.
MAX_DRAWN = 25_000  # From a generator, which shows that it is too long only as it is read.
MAX_DATA_BYTES = 8 << 30
MAX_TEXT_BYTES = 4 << 20  # It is tokenized whole.
MAX_TABLE_BYTES = 32 << 20  # A table or a list of paths, which is parsed whole.
MAX_WHOLE_BYTES = 1 << 30  # What must be in memory at once: a sample, or an array in Fortran order.


def check_amount(runs: int, size: int, origin: str, is_drawn: bool = False) -> None:
    """Refuse more samples, or more bytes of them, than the limits allow."""
    most = min(MAX_DRAWN, MAX_RUNS) if is_drawn else MAX_RUNS
    if runs > most or size > MAX_DATA_BYTES:
        limit = f"{most:,} samples" if runs > most else f"{MAX_DATA_BYTES >> 30} GiB"
        raise DataError(
            f"{origin} is over the limit of {limit}. A few hundred samples are enough: "
            "give a part of it, or end a generator that repeats forever"
        )
