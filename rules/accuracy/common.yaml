# What the accuracy rules share. docs/accuracy.md says how a recipe tries them.
version: 2
export:
  [is_integer, rounds_weights_only, is_free, is_adjustable, is_scalable, activation_of, bias_of]

functions:
  # The operator will read and write integers.
  is_integer(op): op.precision.activation != float32 and supports(op, op.precision)

  # It will have int8 weights, and activations that are float or scaled as the model runs.
  rounds_weights_only(op): op.precision in [afw8, w8]

  # A computed float tensor whose format training has not fixed.
  is_free(t): t != none and t.dtype == float32 and not t.const and t.grid == none

  # A layer whose constants may be rescaled, at no cost in size.
  is_adjustable(op):
    op.layer and op.w.const and op.w.dtype == float32 and not is_shared(op.w)
    and (op.b == none or (op.b.const and op.b.dtype == float32))
  is_scalable(op): is_adjustable(op) and not op.w.is_recovered

  activation_of(op): op.fused_activation_function or NONE
  bias_of(op): full([op.w.shape[op.output_axis]], 0.0) if op.b == none else op.b.values
