# Where small values matter as much as large ones, 256 steps cannot serve both.

settings:
  widen: false
enabled: widen

marks:
  # Why its producer should be wide: 1 on the way to a normalization, 2 to a logarithm.
  delicate: 0
  widened: false  # Its producer was made wide.

functions:
  wider(op):
    - {when: allow_float and not avoid_float, value: float}
    - {when: "supports(op, a16w8)", value: a16w8}
    - value: op.precision
  can_widen(op): op.precision == a8w8 and op.reason == none or op.outputs[0].widened

  # It does little arithmetic, so width costs little time.
  is_light(op): op.elementwise or op.reduces or (op.moves and not op.weighted)

  # As opposed to a Fourier transform or a filter bank, which adds at most an epsilon.
  is_trained(op):
    op.layer and not (activation_of(op) == NONE
                      and (op.b == none or (op.b.const and min(op.b) == max(op.b))))

  raised(tensors, level): "[max(t.delicate, level) for t in tensors]"
  computed(tensors): "[t for t in flatten(tensors) if is_free(t)]"

rules:
  - rule: widen_magnifier
    phase: widen
    match: y @ magnifies()
    let: {operands: computed(root.magnifies)}
    when: operands != [] and is_free(y) and can_widen(root)
    set:
      root.precision: wider(root)
      y.widened: true
      operands.delicate: raised(operands, 2 if root.compresses else 1)
    because: it magnifies the rounding of small values
    examples:
      - &normalized
        let: &norm
          x: ADD(input([4, 8]), random([8]))
          normal: MUL(x, RSQRT(MEAN(MUL(x, x), [1], keep_dims=true)))
        graph: normal
        settings: &on {widen: true}
      - {name: no_float, let: *norm, graph: normal, settings: {widen: true, allow_float: false}}
      - {graph: "DIV(input([4, 8]), 3.0)", settings: *on, fires: false}

  # From a normalization, this reaches back along the residual stream to the nearest layers.
  - rule: widen_source
    phase: widen
    match: y @ $op(*operands, **_)
    when:
      - y.delicate > 0 and is_free(y) and can_widen(root)
      - is_light(root) or (y.delicate == 2 and not is_trained(root))
    # A logarithm only undoes an exponential, as in softplus.
    let: {sources: "[] if root.kind in [EXP, SOFTMAX, LOGISTIC] else computed(operands)"}
    set:
      root.precision: wider(root)
      y.widened: true
      sources.delicate: raised(sources, y.delicate)
    because: >-
      it leads to {"a logarithm" if y.delicate == 2 else "a normalization"}, which magnifies the
      rounding of small values
    examples:
      - *normalized
      - name: filter_bank
        graph: LOG(FULLY_CONNECTED(input([4, 8], 0.01, 1), random([2, 8], 0, 1)))
        settings: *on
      - graph: LOG(FULLY_CONNECTED(input([4, 8], 0.01, 1), random([2, 8], 0, 1), [1.0, 2.0]))
        settings: *on
        fires: false

  # A table's columns come in their own units, until the model has scaled them.
  - rule: widen_raw_features
    phase: widen
    enabled: input_type not in [int8, uint8]
    match: x @ INPUT(**_)
    observe: {seen: channels(x)}
    when:
      - is_free(x) and x.rank > 0 and precision == a8w8 and is_entry(root.graph)
      - max(sizes) > 16 * median(seen.max - seen.min)
    let: {sizes: "max(seen.max, -seen.min)"}
    set:
      root.precision: float if allow_float and not avoid_float else a16w8
      x.widened: true
      x.peaks: sizes
    examples:
      - graph: FULLY_CONNECTED(SUB(input([4, 3], 1000, 1001), 1000.0), random([2, 3]))
        settings: *on
      - {graph: "FULLY_CONNECTED(input([4, 3]), random([2, 3]))", settings: *on, fires: false}

  - rule: widen_follower
    phase: widen
    match: y @ $op(*operands, **_)
    when:
      - any(flatten(operands).widened) and not y.widened
      - is_free(y) and can_widen(root) and is_light(root)
    set: {root.precision: wider(root), y.widened: true}
    because: its operand has outliers, after a normalization or a logarithm or as raw features
    examples:
      - graph: MUL(LOG(input([4, 8], 0.01, 1)), 10.0)
        settings: *on
      - graph: FULLY_CONNECTED(LOG(input([4, 8], 0.01, 1)), random([2, 8]))
        settings: *on
        fires: false

  - rule: widen_feed_forward
    phase: widen
    match: y @ elementwise()
    when:
      - any([t.op.layer and t.op.x.widened for t in computed(root.inputs)])
      - not y.widened and is_free(y) and can_widen(root)
    set: {root.precision: wider(root), y.widened: true}
    because: it lies inside a feed-forward block, where a few channels are far larger than the rest
    examples:
      - {let: *norm, graph: "GELU(FULLY_CONNECTED(normal, random([4, 8])))", settings: *on}
      - {graph: "GELU(FULLY_CONNECTED(input([4, 8]), random([4, 8])))", settings: *on, fires: false}
