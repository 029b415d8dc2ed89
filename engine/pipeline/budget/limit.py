"""A limit on the size of a file, as people write one."""

import re
from decimal import Decimal
from numbers import Real

from ...errors import RequestError

_PREFIXES = "kmgt"
_SIZE = re.compile(
    rf"(\d{{1,20}}\.?\d{{0,20}}|\.\d{{1,20}})\s*(?:([{_PREFIXES}])(i?))?(?:b|bytes?)?"
)


def parse_size(size: object) -> int:
    """A number of bytes, or text such as 95MB, 1.5 GB or 512KiB."""
    is_number = isinstance(size, Real) and not isinstance(size, bool)
    text = f"{size:f}" if is_number else size if isinstance(size, str) else ""
    if match := _SIZE.fullmatch(text.strip().lower()):
        number, prefix, is_binary = match.groups()
        power = _PREFIXES.index(prefix) + 1 if prefix else 0
        if count := int(Decimal(number) * (1024 if is_binary else 1000) ** power):
            return count
    raise RequestError(
        f"--max-size cannot be {size!r}; give a size such as 95MB, 1.5GB, 512KiB or 250000 (bytes)"
    )
