# A model that was trained with rounding says its own formats. FAKE_QUANT becomes a QUANTIZE and
# DEQUANTIZE pair; trained_ranges.yaml passes each pair's format on, and `fold` cancels the pair.

functions:
  # The bounds move so that zero is one of the levels, which run from `first` to `last`.
  trained_format():
    - let:
        first: 1 if root.narrow_range else 0
        last: 2 ** (root.num_bits or 8) - 1
        scale: (astype(root.max, float32) - root.min) / (last - first)
        zero: item(astype(clip(round(first - root.min / scale), first, last), int32))
      value: holding_levels(scale, zero, first, last)
  holding_levels(scale, zero, first, last):
    - when: last < 256
      value: format(int8, scale, zero - 128, limits=[first - 128, last - 128])
    # int16 has no zero point, so sixteen bits that are not centred keep every other level.
    - let: {step: 1 if last - zero < 2 ** 15 and zero - first <= 2 ** 15 else 2}
      value: format(int16, scale * step, limits=[(first - zero) // step, (last - zero) // step])

  # Where a format leaves out levels of its type, QUANTIZE would not stop at its ends.
  clamped(x, f):
    - let:
        whole: format(f.dtype, f.scale, f.zero).range
        raised: MAXIMUM(x, f.range.min) if f.range.min > whole.min else x
      value: MINIMUM(raised, f.range.max) if f.range.max < whole.max else raised

  is_resolved(): root.low == none and root.high == none and root.min < root.max

rules:
  # It matches only once both bounds are constants. Bounds that are options already stand.
  - rule: resolve_fake_quant_range
    phase: prepare
    match: FAKE_QUANT(x, low @ const, high @ const, **opts)
    let:
      given: root.min < root.max
      least: root.min if given else item(low)
      most: root.max if given else item(high)
    check:
      - that: low.size == 1 and high.size == 1
        error: its min and max must be single values, but have {low.size} and {high.size}
      - that: least <= 0 and most >= 0
        warn: its range [{least}, {most}] was widened to contain 0, which costs accuracy
    replace: FAKE_QUANT(x, **opts, min=min(least, 0), max=max(most, 0))
    examples:
      - {graph: "FAKE_QUANT(input([4]), -1.0, 2.0, num_bits=8) like [4]", runs: false}
      - name: widened
        graph: FAKE_QUANT(input([4]), 0.5, 2.0, num_bits=8) like [4]
        runs: false
      - name: per_channel
        graph: FAKE_QUANT(input([2]), [-1.0, -2.0], [1.0, 2.0], num_bits=8) like [2]
        runs: false
        error: must be single values
      - {graph: "FAKE_QUANT(input([4]), input([]), 2.0) like [4]", runs: false, fires: false}

  - rule: refuse_fake_quant_width
    phase: select
    optional: true
    match: FAKE_QUANT(*_, num_bits=bits, **_)
    check:
      - {that: bits == 0 or (2 <= bits and bits <= 16), error: "it has {bits} bits, not 2 to 16"}
    examples:
      graph: FAKE_QUANT(input([4]), min=-1, max=1, num_bits=40) like [4]
      runs: false
      error: not 2 to 16

  # The rounding of weights need not wait until the model runs.
  - rule: round_fake_quant_constant
    phase: prepare
    priority: 1
    match: FAKE_QUANT(c @ const, **_)
    when: is_resolved()
    replace: DEQUANTIZE(encode(c, trained_format()))
    examples:
      - FULLY_CONNECTED(input([2, 8]), FAKE_QUANT(random([4, 8]), min=-1, max=1, num_bits=4))
      - {graph: "FAKE_QUANT(random([4]), num_bits=8) like [4]", runs: false, fires: false}

  # Both round to the same levels. They differ only on a value exactly between two.
  - rule: spell_out_fake_quant
    phase: prepare
    enabled: precision.activation != float32
    match: FAKE_QUANT(x, **_)
    when: is_resolved()
    let: {f: trained_format()}
    replace: DEQUANTIZE(cast(clamped(x, f), f))
    examples:
      - {graph: "FAKE_QUANT(input([2, 8]), min=-0.1, max=1, num_bits=8)", data: false}
      - {name: four_bits, graph: "FAKE_QUANT(input([2, 8], -2, 2), min=-1, max=1.5, num_bits=4)"}
      - {graph: "FAKE_QUANT(input([4]), num_bits=8) like [4]", runs: false, fires: false}

  # No kernel computes on 4-bit activations. int8 holds the same levels.
  - rule: widen_nibble_pair
    phase: prepare
    enabled: precision.activation != float32
    match: DEQUANTIZE(q @ QUANTIZE(x))
    when: q.dtype in [int4, uint4] and is_per_tensor(q.format) and not x.const
    let:
      zero: item(q.format.zero) + (8 if q.dtype == int4 else 0)
      f: holding_levels(q.format.scale, zero, 0, 15)
    replace: DEQUANTIZE(cast(clamped(x, f), f))
    examples:
      - DEQUANTIZE(QUANTIZE(input([2, 8])) as format(uint4, 0.11, 6))
      - {name: signed, graph: "DEQUANTIZE(QUANTIZE(input([2, 8])) as format(int4, 0.11, -3))"}
      - {graph: "DEQUANTIZE(QUANTIZE(input([2, 8])) as format(int8, 0.011))", fires: false}

  - rule: round_trained_constant
    phase: prepare
    priority: 1
    match: y @ QUANTIZE(c @ const)
    when: all_float(c) and y.format != none
    replace: encode(c, y.format)
    examples:
      - let: {w: "QUANTIZE(random([4, 8])) as format(int8, [0.01, 0.02, 0.03, 0.04])"}
        graph: FULLY_CONNECTED(input([2, 8]), DEQUANTIZE(w))
      - graph: QUANTIZE(constant([1.0, 2.0], format(int8, 0.1))) as format(int8, 0.2)
        fires: false

  # Integer kernels want int8 weights with no zero point. Where the levels fit, they stay exact.
  - rule: centre_trained_constant
    phase: prepare
    priority: 1
    enabled: precision.activation != float32
    match: DEQUANTIZE(c @ const)
    let: {f: c.format}
    when:
      - f != none and f.block == none and not c.is_sparse and (f.dtype != int8 or any(f.zero))
      - all(absmax(c, f.axis) < f.scale * 127.5)
    replace: marked(decode(c), grid=format(int8, f.scale, 0, f.axis))
    examples:
      - let: {w: "constant(random([4, 8]), format(uint8, 0.01, 110))"}
        graph: FULLY_CONNECTED(input([2, 8]), DEQUANTIZE(w))
      - let: {w: "constant(random([4, 8], 0, 2), format(uint8, 0.01, 10))"}
        graph: FULLY_CONNECTED(input([2, 8]), DEQUANTIZE(w))
        fires: false
