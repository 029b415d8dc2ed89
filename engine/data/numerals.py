"""Numbers as spreadsheets write them, with a decimal point or a decimal comma."""

import re
from math import nan
from unicodedata import normalize

_MISSING = frozenset({"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none"})
_WORDS = {"true": 1.0, "false": 0.0, "inf": float("inf"), "-inf": float("-inf")}
_DEBIT = re.compile(r"\((\d.*)\)|(\d.*)-")  # How accounts write a negative number.
_SEPARATORS = {".": ", '\u2019", ",": ". '\u2019"}  # Of thousands.
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([{between}]\d{{3}})+)([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, between in _SEPARATORS.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", between) for mark, between in _SEPARATORS.items()}


def number_in(cell: str, mark: str) -> float | None:
    """NaN for a value that is missing, and None for text."""
    cell = normalize("NFKC", cell).replace("\u2212", "-")
    if debit := _DEBIT.fullmatch(cell):
        cell = f"-{debit[1] or debit[2]}"
    if _FORMS[mark].fullmatch(cell):
        return float(cell.translate(_PLAIN[mark]))
    return nan if is_missing(cell) else _WORDS.get(cell.lower())


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def is_number(cell: str) -> bool:
    return not is_missing(cell) and any(number_in(cell, mark) is not None for mark in _FORMS)
