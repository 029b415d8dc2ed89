"""Figures as people read them."""

from math import isnan

EXACT_DB = 120  # Beyond this, only the order of float32 sums sets two results apart.


def size(count: int) -> str:
    for unit, factor in (("GB", 1e9), ("MB", 1e6), ("kB", 1e3)):
        if count >= factor:
            return f"{count / factor:.1f} {unit}"
    return f"{count} bytes"


def decibels(value: float, unit: str = " dB") -> str:
    return "-" if isnan(value) else "exact" if value >= EXACT_DB else f"{value:.1f}{unit}"


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
