"""Short forms of tensor names, for people to read and type."""

import hashlib

LONGEST = 40  # A name up to this long is its own short form.


def short_name(name: str) -> str:
    """It depends on the name alone, so it is the same in every model and every run."""
    if len(name) <= LONGEST:
        return name
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:6]
    return f"{name[-(LONGEST - 7) :]}~{digest}"
