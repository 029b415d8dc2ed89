"""What a file says of a constant, besides its values."""

from ...ir.graph import Tensor
from ...numerics.format import Range
from .registry import builtin


@builtin
def stored_range(constant: Tensor) -> Range | None:
    """The min and max recorded for a constant. Its `range` is that of its values."""
    return constant.range
