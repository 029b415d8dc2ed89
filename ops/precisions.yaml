# An entry with no `precisions` list has every precision whose activations are integer, but for
# those that say `listed`.

version: 2

precisions:
  a8w8: {activation: int8, weight: int8, bias: int32}
  a16w8: {activation: int16, weight: int8, bias: int64}
  # For layers alone. The operators around them are a8w8 or a16w8.
  a8w4: {activation: int8, weight: int4, bias: int32, listed: true}
  a8w2: {activation: int8, weight: int2, bias: int32, listed: true}
  a16w4: {activation: int16, weight: int4, bias: int64, listed: true}
  a16w2: {activation: int16, weight: int2, bias: int64, listed: true}
  afw8: {activation: float32, weight: int8}  # The kernel quantizes its input as it runs.
