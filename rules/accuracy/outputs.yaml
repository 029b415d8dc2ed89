# An output's SQNR hides the loss of its faint parts, so no trial can judge these rules.

settings:
  widen_outputs: false
enabled: widen_outputs

functions:
  # Its values leave the model as they are.
  is_handed_out(t):
    all([(op.kind == OUTPUT and is_entry(op.graph))
         or (t in flatten(op.moves) and all([is_handed_out(y) for y in op.outputs]))
         for op in t.readers])
  has_narrow_outputs(): output_type in [int8, uint8]

rules:
  # As in a detector's head, which puts boxes in pixels beside scores between 0 and 1.
  - rule: widen_uneven_join
    phase: widen
    match: y @ CONCATENATION|PACK(*parts, **_)
    let: {sizes: "[absmax(t.range) for t in parts if not t.const and absmax(t.range) > 0]"}
    when:
      - is_free(y) and precision == a8w8 and is_handed_out(y)
      - sizes != [] and max(sizes) > 8 * min(sizes)
    check:
      - that: not has_narrow_outputs()
        warn: >-
          its parts differ {round(max(sizes) / min(sizes))} times in size, and the smaller lose
          their detail in one 8-bit output; use --output-type float32, or make them two outputs
    set:
      root.precision: precision if has_narrow_outputs() else wider(root)
      y.widened: not has_narrow_outputs()
    because: it joins outputs that differ greatly in size
    examples:
      - let: &head {boxes: "input([4, 4], 0, 640)", scores: "LOGISTIC(input([4, 2], -4, 4))"}
        graph: RESHAPE(CONCATENATION(boxes, scores, axis=1), [1, 24])
        settings: {widen_outputs: true}
      - let: *head
        graph: CONCATENATION(boxes, input([4, 2], 0, 300), axis=1)
        settings: {widen_outputs: true}
        fires: false

  # These kernels have one output scale, whatever the values are.
  - rule: widen_misfit_result
    phase: widen
    match: y @ SOFTMAX|LOGISTIC|TANH|LOG_SOFTMAX(_, **_)
    when:
      - is_free(y) and precision == a8w8 and not (y.is_output and has_narrow_outputs())
      - y.range.min < -16 if root.kind == LOG_SOFTMAX else absmax(y.range) < 1 / 8
    set: {root.precision: wider(root), y.widened: true}
    because: its values do not suit the fixed scale of its int8 kernel
    examples:
      - graph: LOGISTIC(input([2, 8], -9, -5))
        settings: {widen_outputs: true}
      - graph: LOGISTIC(input([2, 8], -5, 5))
        settings: {widen_outputs: true}
        fires: false

  - rule: keep_output_wide
    phase: widen
    match: y @ moves()
    when: any(flatten(root.moves).widened) and precision == a8w8 and is_handed_out(y)
    set: {root.precision: wider(root), y.widened: true}
    because: it only moves wide values on their way out
    examples:
      - graph: RESHAPE(LOGISTIC(input([2, 8], -9, -5)), [16])
        settings: {widen_outputs: true}
      - graph: RESHAPE(LOGISTIC(input([2, 8], -5, 5)), [16])
        settings: {widen_outputs: true}
        fires: false
