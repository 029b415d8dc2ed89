# No integer format holds both ends of an exponential. Where float is forbidden or slow, these rules
# spell the functions that contain one so that every tensor is bounded.

version: 2
export: [spelt_log_softmax]
enabled: not prefers_float() and not compat

functions:
  has_kernels(kinds):
    precision.activation != float32 and all([supports(kind, precision) for kind in kinds])

  # The greatest value of a row becomes 0, so the exponentials lie between 0 and 1.
  spelt_log_softmax(x):
    - let: {shifted: "SUB(x, REDUCE_MAX(x, [x.rank - 1], keep_dims=true))"}
      value: SUB(shifted, LOG(SUM(EXP(shifted), [x.rank - 1], keep_dims=true)))

rules:
  # log(1 + e^x) = max(x, 0) - log(logistic(|x|)), where the logarithm reads from 1/2 to 1.
  - rule: bound_softplus
    phase: prepare
    match: y @ LOG(ADD(EXP(x), 1.0))
    when: has_kernels([ABS, LOGISTIC, LOG]) and keeps_size(x, y) and needs_no_range(y)
    replace: SUB(RELU(x), LOG(LOGISTIC(ABS(x))))
    examples:
      - graph: &softplus LOG(ADD(EXP(input([4, 8], -20, 20)), 1.0))
        settings: &on {avoid_float: true}
      - {graph: *softplus, settings: {avoid_float: true, precision: afw8}, fires: false}
      - {graph: "LOG(ADD(EXP(input([8])), [[1.0], [1.0]]))", settings: *on, fires: false}
      - name: stored_ranges
        let: {power: "ranged(EXP(ranged(input([8]), -1, 1)), 0, 3)"}
        graph: ranged(LOG(ranged(ADD(power, 1.0), 1, 4)), 0, 1.4)
        settings: *on
        data: false
        fires: false

  # LOG_SOFTMAX has no int16 kernel.
  - rule: spell_out_wide_log_softmax
    phase: prepare
    enabled: not gpu_kernels
    match: LOG_SOFTMAX(x)
    when: has_kernels([REDUCE_MAX, EXP, SUM, LOG]) and not supports(root, precision)
    replace: spelt_log_softmax(x)
    examples:
      - graph: &mild LOG_SOFTMAX(input([4, 8], -3, 3))
        settings: {avoid_float: true, precision: a16w8}
      - {graph: *mild, settings: *on, fires: false}
      - {graph: *mild, settings: {avoid_float: true, precision: float}, fires: false}

  # Its int8 kernel gives nothing below -16.
  - rule: spell_out_deep_log_softmax
    phase: widen
    priority: early
    enabled: has_samples()
    match: LOG_SOFTMAX(x)
    when: has_kernels([REDUCE_MAX, EXP, SUM, LOG]) and root.fixed_scale_misfit
    replace: spelt_log_softmax(x)
    examples:
      - {graph: &deep "LOG_SOFTMAX(input([4, 8], -30, 30))", settings: *on}
      - {graph: *mild, settings: *on, fires: false}
      - {graph: *deep, settings: {avoid_float: true, precision: float}, fires: false}
