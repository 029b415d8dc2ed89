# Where an integer layer meets wide operators, no other layer can absorb a factor per channel. A
# wide MUL can, and it costs little beside the layer.

settings:
  smooth: 0.75  # The strength, as for `equalize`.
enabled: widen and equalize

rules:
  # A few channels of a normalization's result are far larger than the rest (SmoothQuant).
  - rule: smooth_wide_input
    phase: balance
    priority: 3
    match: layer(x=x)
    when:
      - x.widened and x.peaks != none and not has_gain(x)
      - is_integer(root) and takes_gain(root, x)
    let:
      readers: "[op for op in x.readers if is_integer(op) and takes_gain(op, x)]"
      gain: equalizing_gains([x.peaks], [weight_peaks(op) for op in readers], smooth)
      smoothed: MUL(x, gain)
    set:
      smoothed.op.precision: x.op.precision
      smoothed.gain: gain
      readers.x: smoothed
    because: it moves outliers into the next layer's weights
    examples:
      - let: &norm
          x: FULLY_CONNECTED(input([4, 8]), random([4, 8]) * [[9], [1], [1], [1]])
          normal: MUL(x, RSQRT(MEAN(MUL(x, x), [1], keep_dims=true)))
        graph: &block FULLY_CONNECTED(normal, random([2, 4]))
        settings: &on {widen: true, equalize: 0.5}
      - &plain
        graph: FULLY_CONNECTED(input([4, 8]), random([2, 8]))
        settings: *on
        fires: false

  # In effect, a scale for each channel of the layer's result.
  - rule: scale_wide_output
    phase: balance
    priority: -2
    match: y @ layer(w=w, b=b?)
    when:
      - y.peaks != none and not y.widened and not has_gain(y)
      - is_integer(root) and is_adjustable(root) and ceiling_of(root) == inf
      - all([any(op.outputs.widened) for op in y.readers])
    let:
      gain: equalizing_gains([y.peaks], [], smooth)
      restored: MUL(rebuild(root, w=scaled(w, gain, root.output_axis), b=b and b * gain), 1 / gain)
    set: {restored.op.precision: "y.readers[0].precision"}
    replace: restored
    because: it gives each channel of a layer's result its own scale
    examples:
      - {let: *norm, graph: *block, settings: *on}
      - *plain
