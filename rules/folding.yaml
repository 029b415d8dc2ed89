# Lowering wraps each operator in conversions. These cancel the ones that meet.

rules:
  - rule: drop_round_trip
    phase: fold
    priority: 1
    match: y @ QUANTIZE(DEQUANTIZE(x))
    when: y.format == x.format
    replace: x

  - rule: requantize  # May differ from the float detour by one step.
    phase: fold
    match: y @ QUANTIZE(DEQUANTIZE(x))
    when: can_requantize(x.format, y.format)
    replace: QUANTIZE(x) as y.format

  - rule: quantize_constant
    phase: fold
    match: y @ QUANTIZE(c @ const)
    when: c.dtype == float32
    replace: encode(c, y.format)

  - rule: requantize_constant
    phase: fold
    match: y @ QUANTIZE(c @ const)
    when: c.format != none and c.format.axis == none and y.format.axis == none
    replace: recode(c, y.format)
