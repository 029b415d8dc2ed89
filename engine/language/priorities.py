"""Names for the bands in which rules' priorities lie."""

import re
from typing import Any

from .source import unknown

BANDS = {
    "fallback": (-1, "Only if no usual rule applies"),
    "usual": (0, "The default, and the rules that entries compile to"),
    "special": (1, "A special case of a usual rule"),
    "early": (10, "Must change an operator before another rule replaces it"),
    "overriding": (100, "A choice that stands against the other rules'"),
    "forced": (900, "What the kernels leave no choice about"),
    "command_line": (1000, "`--only` and `--skip`"),
}


def priority_number(written: Any) -> Any:
    """`early` or `special + 1` as a number. Anything else is left for the caller to judge."""
    found = re.fullmatch(r"([a-z_]+) *(?:([-+]) *(\d{1,9}))?", str(written).strip())
    if not found:
        return written
    if found[1] not in BANDS:
        raise ValueError(unknown("priority", found[1], BANDS))
    return BANDS[found[1]][0] + (int(found[2] + found[3]) if found[2] else 0)
