# Facts that entries give and rules match on, each with its value where an entry is silent.
# A pattern may use one in place of an operator's name: `layer(x=x, w=w @ const)`.
properties:
  # Each result element comes from the same place in the operands, which broadcast.
  elementwise: false
  # The operands whose values reach the results unchanged: moved, copied or picked from.
  moves: []
  # It sums or averages its operand.
  reduces: false
  # The model was trained with a range at this operator's result.
  gives_range: false

  # It multiplies `x` by the weights `w` and adds `b`; channels are the last axis of `x` and `y`.
  layer: false
  output_axis: none  # The axis of `w` that runs along the channels of `y`.
  input_axis: none  # The axis of `w` that runs along the channels of `x`, if one does.
  rows: none  # What meets one output channel's weights: a window of `x`, or so many values.
  needs_bias: false  # Its integer kernel fails, or overflows, without a bias.

  # Its `fused_activation_function` works on every runtime.
  fuses_activation: false
  # The `fused_activation_function` that does the same as this operator.
  fuses_as: none

  # Tensors that may all be multiplied by one positive factor per channel of the last axis.
  commutes_with_scale: []
  # It cannot tell apart inputs below, or above, this value.
  flat_below: none
  flat_above: none
  # The operands whose smallest values matter as much as their largest.
  magnifies: []
  # It takes a logarithm, as at the end of a signal's front end.
  compresses: false

  never_negative: false  # Its result is never negative.
  keeps_sign: false  # It gives no negative result from operands that have none.
  needs_non_negative: false  # Its integer kernel fails on a negative `x`.
  squashes: false  # It turns the scores `x` into probabilities.
  exponentiates: false  # It raises e to the power of its operand.
  compares_row: false  # Only each value's distance from its row's peak matters, times `beta`.
  fixed_scale_misfit: false  # Its result's range does not suit its int8 kernel's fixed scale.
  passes_mask: false  # A mask of hugely negative values in `a` or `b` reaches its result.
  reshapes: false  # It gives `x` another shape, with the values in the same order.
  joins: false  # It puts the operands `xs` side by side in one tensor.
  looks_up_rows: false  # It copies the parts of a table that its indices name.
  picks_extreme: false  # It takes the greater, or the lesser, of `a` and `b` at each place.
  takes_maximum: false  # It takes the greatest value in each window of `x`.
