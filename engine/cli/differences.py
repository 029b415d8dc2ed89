"""The changes between two models, as text."""

from collections import Counter

from ..ir.text import quote
from ..review.diff import Change


def describe(changes: list[Change]) -> str:
    lines = []
    for change in changes:
        heading = [change.status, change.kind, change.name and quote(change.name)]
        where = f"in graph {change.graph}" if change.graph else ""
        part = change.section and f"of {quote(change.section)}"
        lines.append(" ".join(filter(None, [*heading, where, part])))
        lines += [f"- {line}" for line in change.before] + [f"+ {line}" for line in change.after]
        lines.append("")
    counts = sorted(Counter(change.status for change in changes).items())
    totals = ", ".join(f"{count} {status}" for status, count in counts)
    return "\n".join([*lines, totals or "No differences."])
