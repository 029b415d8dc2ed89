# An entry with no `precisions` list has every precision whose activations are integer.

version: 2

precisions:
  a8w8: {activation: int8, weight: int8, bias: int32}
  a16w8: {activation: int16, weight: int8, bias: int64}
  afw8: {activation: float32, weight: int8}  # The kernel quantizes its input as it runs.
