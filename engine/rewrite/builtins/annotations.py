"""Annotations that tell `check` more than Python's own types do. `Value` tells it nothing."""

from typing import Annotated

from ..values import Value

Numbers = Annotated[Value, "array"]  # A number, a list of them, an array or a constant.
Items = Annotated[Value, "items"]  # A list, an array or a constant.
Tensors = Annotated[Value, "tensor", "list"]  # One, or a list of them.
DType = Annotated[str, "type"]
PrecisionName = Annotated[str, "precision"]
OperatorKind = Annotated[str, "kind"]

# Results that depend on the first argument.
SameItems = Annotated[Value, "its items"]
Leaves = Annotated[Value, "its leaves"]

# Keywords whose names say what they take.
Mark = Annotated[Value, "a mark"]
Change = Annotated[Value, "a port or an option of the first argument"]
