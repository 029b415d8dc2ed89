# Rounding each weight to the nearest step is best for the weight, and not for the layer's result.

settings:
  round_weights: false  # The damping: the share of the inputs' variance that is put down to chance.
  longest_row: 2304  # The cost grows with the cube of this, and the gain hardly at all.
  correct_bias: false

marks:
  unrounded: none

functions:
  is_roundable(op):
    is_integer(op) and is_adjustable(op) and op.rows != none and is_free(op.x)
    and op.precision.weight == int8
  is_compensated(op): round_weights and op.w.size // op.w.shape[op.output_axis] <= longest_row
  input_moments(op): moments(op.x, op.rows, op.input_axis == op.output_axis, not is_compensated(op))
  weight_format(w):
    symmetric(w, int8, root.output_axis if per_channel else none) if w.grid == none else w.grid

rules:
  - rule: round_with_compensation
    phase: round
    priority: 1
    enabled: round_weights
    match: layer(w=w)
    when: is_roundable(root) and w.grid == none and is_compensated(root)
    observe: {inputs: input_moments(root)}
    let:
      # Few rows show correlations that other data would not bear out.
      damping: round_weights * (1 + 10 * inputs.mean.shape[-1] / inputs.count)
      stored: >-
        round_compensating(w, root.output_axis, weight_format(w), inputs, damping, correct_bias)
    set: {root.w: "marked(decode(stored), grid=stored.format, unrounded=w)"}
    examples:
      - graph: &dense FULLY_CONNECTED(input([8, 16], 0, 1), random([4, 16]), random([4]))
        settings: {round_weights: 0.01}
      - {graph: *dense, settings: {round_weights: 0.01, longest_row: 8}, fires: false}

  # Inputs seldom average zero, so the weights' errors shift each channel by a constant.
  - rule: correct_bias
    phase: round
    enabled: correct_bias
    match: layer(w=w)
    when: is_roundable(root) and (w.grid == none or w.unrounded != none)
    observe: {inputs: input_moments(root)}
    let:
      error: w.unrounded - w if w.unrounded != none else w - snapped(w, weight_format(w))
    set: {root.b: "bias_of(root) + mean_result(error, root.output_axis, inputs)"}
    examples:
      - {graph: *dense, settings: {correct_bias: true}}
      - graph: FULLY_CONNECTED(input([8, 16]), input([4, 16]))
        settings: {correct_bias: true}
        fires: false
