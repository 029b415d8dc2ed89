# Merging two operators saves one rounding, and the range need only fit the final result.
version: 2
enabled: fuse

settings:
  fuse:
    type: flag
    default: false
    scope: run
    about: >-
      Fuses activations, folds scales and offsets into layers, and gives a global average its own
      scale.

functions:
  # Only the root reads `t`, and its producer has the root's precision.
  is_inner(t): t.uses == 1 and is_free(t) and t.op.precision == root.precision

  # One finite value, or one for each channel of `t`.
  is_by_channel(c, t):
    c.dtype == float32 and c.rank <= t.rank and all(is_finite(c))
    and (c.size == 1 or (c.size == t.shape[-1] and c.size == c.shape[-1]))

  # `t` comes from a layer with no activation, which can take over the root's work.
  ends_linear(t):
    is_inner(t) and is_adjustable(t.op) and activation_of(t.op) == NONE
    and (activation_of(root) == NONE or t.op.fuses_activation)

  # A user's target may have the pool and lack MEAN.
  has_integer_mean(op): is_integer(op) and supports(MEAN, op.precision)

rules:
  # The values that the activation would discard no longer take up the range.
  - rule: fuse_activation
    phase: prepare
    match: fuses_as(x=x @ fuses_activation(fused_activation_function=NONE))
    when: is_inner(x)
    replace: rebuild(x.op, fused_activation_function=root.fuses_as)
    examples:
      - graph: RELU6(FULLY_CONNECTED(input([2, 8]), random([4, 8], -3, 3)))
        settings: {fuse: true}
      - let: {x: "FULLY_CONNECTED(input([2, 8]), random([4, 8]))"}
        graph: "[x, RELU(x)]"
        settings: {fuse: true}
        fires: false

  # A batch norm that the converter left unfolded is a MUL and an ADD by channel.
  - rule: fold_scale
    phase: prepare
    match: MUL(x @ layer(w=w, b=b?), c @ const, fused_activation_function=activation)
    when: ends_linear(x) and is_by_channel(c, x)
    let: {factors: "reshape(c, [-1])"}
    replace: >-
      rebuild(x.op, w=scaled(w, factors, x.op.output_axis), b=b and b * factors,
              fused_activation_function=activation)
    examples:
      - graph: MUL(FULLY_CONNECTED(input([2, 8]), random([4, 8]), random([4])), random([4]))
        settings: {fuse: true}
      - let:
          x: input([2, 8])
          rectified: FULLY_CONNECTED(x, random([4, 8]), fused_activation_function=RELU)
        graph:
          - MUL(FULLY_CONNECTED(x, random([4, 8])), random([2, 1]))
          - MUL(rectified, random([4]))
        settings: {fuse: true}
        fires: false

  - rule: fold_offset
    phase: prepare
    match: ADD(x @ layer(), c @ const, fused_activation_function=activation, **_)
    when:
      - ends_linear(x) and is_by_channel(c, x)
      - absmax(c) < 1000  # Anything larger is a mask, which saturation.yaml looks after.
    replace: rebuild(x.op, b=bias_of(x.op) + reshape(c, [-1]), fused_activation_function=activation)
    examples:
      - graph: >-
          ADD(FULLY_CONNECTED(input([2, 8]), random([4, 8])), random([4]),
              fused_activation_function=RELU)
        settings: {fuse: true}
      - let:
          x: input([2, 8])
          rectified: FULLY_CONNECTED(x, random([4, 8]), fused_activation_function=RELU)
        graph:
          - ADD(rectified, random([4]))
          - ADD(FULLY_CONNECTED(x, random([4, 8])), random([2, 1]))
          - ADD(FULLY_CONNECTED(x, random([2, 8])), [0.0, -1e4])
        settings: {fuse: true}
        fires: false

  # A pool must keep its operand's scale, though an average is far smaller. MEAN has its own.
  - rule: average_with_own_scale
    phase: prepare
    match: >-
      y @ AVERAGE_POOL_2D(x, filter_height=height, filter_width=width,
                          fused_activation_function=NONE, **_)
    when:
      - "[height, width] == x.shape[1:3] and y.shape[1:3] == [1, 1]"
      - is_free(y) and -1 not in x.signature[1:]
      - has_integer_mean(root)
    replace: MEAN(x, [1, 2], keep_dims=true)
    examples:
      - graph: >-
          AVERAGE_POOL_2D(input([1, 4, 4, 2]), filter_height=4, filter_width=4,
                          stride_h=1, stride_w=1, padding=VALID)
        settings: {fuse: true}
      - let:
          x: input([1, 2, 2, 1])
          partial: AVERAGE_POOL_2D(x, filter_height=1, filter_width=2, stride_h=2, stride_w=2)
          sliding: AVERAGE_POOL_2D(x, filter_height=2, filter_width=2, stride_h=1, stride_w=1)
          skipped: AVERAGE_POOL_2D(x, filter_height=2, filter_width=2, stride_h=2, stride_w=2)
          integer: >-
            AVERAGE_POOL_2D(input([1, 1, 1, 2], dtype=format(int8, 0.01)), filter_height=1,
                            filter_width=1, stride_h=1, stride_w=1) as format(int8, 0.01)
          dynamic: >-
            AVERAGE_POOL_2D(input([1, -1, 1, 2]), filter_height=1, filter_width=1,
                            stride_h=1, stride_w=1)
        graph: [partial, sliding, skipped, integer, dynamic]
        settings: {fuse: true, skip: '["skipped"]'}
        fires: false
