"""A run's summary, as text."""

from collections import defaultdict
from collections.abc import Iterator

from ..ir.names import short_name
from ..pipeline.departures import Departure
from ..pipeline.summary import Summary
from ..pipeline.wording import counted, decibels, size
from ..runtime.verification import TITLES
from .printing import printable, table

_LISTED = 12  # More departures than this are grouped by kind and reason.


def describe(summary: Summary) -> str:
    lines = [f"Wrote {printable(summary.path)}", table(_facts(summary), indent=2)]
    by_precision = defaultdict[str, list[Departure]](list)
    for departure in summary.departures:
        by_precision[departure.precision].append(departure)
    for precision, departures in by_precision.items():
        lines += ["", f"{counted(len(departures), 'operator')} in {precision}:"]
        lines += [f"  {printable(line)}" for line in _reasons(departures)]
    return "\n".join([*lines, *(f"\n{note}" for note in summary.notes)])


def _facts(summary: Summary) -> Iterator[tuple[str, str]]:
    before, after = summary.bytes_before, summary.bytes_after
    yield "recipe", f"{summary.recipe}, for {summary.target}"
    yield "size", f"{size(before)} -> {size(after)} ({after / before:.0%})"
    operators = (f"{count} {precision}" for precision, count in summary.operators.items())
    yield "operators", ", ".join(operators) or "none"
    if summary.techniques:
        kept = summary.techniques.items()
        names = (name if value == "true" else f"{name}={value}" for name, value in kept)
        yield "techniques", ", ".join(names)
    if isinstance(summary.own_rules, dict):
        yield "your rules", _firings(summary.own_rules)
    wrong = ", ".join(summary.wrong_rules)
    if summary.rewrites_checked_on:
        verdict = f"the result is changed by {wrong}" if wrong else "the float result is kept"
        yield "checked", f"{verdict}, on {summary.rewrites_checked_on}"
    for place, (name, sqnr) in enumerate(summary.sqnr_by_output.items()):
        basis = "" if place else f", on {counted(summary.sqnr_samples, 'sample')}"
        yield "" if place else "SQNR", f"{decibels(sqnr)} at {short_name(name)}{basis}"
    engines = ", ".join(TITLES.get(engine, engine) for engine in summary.verified_on)
    both = f"{TITLES['xnnpack']}, {TITLES['cpu']}"
    engines = engines.replace(both, "LiteRT with and without XNNPACK")
    if wrong and engines:
        engines = f"no: it runs on {engines}, but gives another result"
    yield "verified", engines or "no"


def _firings(rules: dict[str, int]) -> str:
    listed = [f"{name} x{times}" for name, times in rules.items()]
    if len(listed) > _LISTED:
        listed[_LISTED:] = [f"and {len(listed) - _LISTED} more, which --json names"]
    return ", ".join(listed) or "none fired"


def _reasons(departures: list[Departure]) -> Iterator[str]:
    if len(departures) <= _LISTED:
        yield from (f"{each.kind} {short_name(each.name)}: {each.reason}" for each in departures)
        return
    groups = defaultdict[tuple[str, str], list[str]](list)
    for each in departures:
        groups[each.kind, each.reason].append(short_name(each.name))
    for (kind, reason), names in groups.items():
        which = f"{kind} {names[0]}" if len(names) == 1 else f"{len(names)} x {kind}"
        yield f"{which}: {reason}"
    if len(groups) < len(departures):
        yield "--json names each one."
