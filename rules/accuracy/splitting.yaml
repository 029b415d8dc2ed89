# One integer output has one scale, which cannot suit both boxes in pixels and scores below 1.
version: 2
enabled: split_outputs

settings:
  split_outputs:
    type: flag
    default: false
    scope: run
    about: Gives each part of a joined output `y` an output of its own, named `y_0`, `y_1` and so on.

functions:
  # More operands than this are the steps of a sequence, or the like.
  is_short_join(op): op.joins and len(op.inputs) <= 8

  # A transpose is repeated on each part. A reshape cannot be, so its parts keep their own shapes.
  parts_of(t):
    - {when: t.op == none, value: "[t]"}
    - when: is_short_join(t.op)
      value: unique(flatten([parts_of(x) for x in t.op.inputs if x.size > 0]))
    - when: not is_joined(t)
      value: "[t]"
    - match: t @ TRANSPOSE(x, order)
      value: "[TRANSPOSE(part, order) if part.rank == x.rank else part for part in parts_of(x)]"
    - value: parts_of(t.op.x)

  is_joined(t):
    t.op != none
    and (is_short_join(t.op) or ((t.op.reshapes or t.op.kind == TRANSPOSE) and is_joined(t.op.x)))

rules:
  - rule: split_joined_output
    phase: edit
    match: OUTPUT(y, **_)
    let: {parts: parts_of(y)}
    when: len(parts) > 1
    replace: "[OUTPUT(parts[n], name=numbered_name(root, n)) for n in indices(len(parts))]"
    examples:
      - let: &head {boxes: "input([1, 3, 4], 0, 640)", scores: "LOGISTIC(input([1, 3, 2]))"}
        graph: TRANSPOSE(CONCATENATION(NEG(boxes), scores, axis=2), [0, 2, 1])
        settings: &on {split_outputs: true}
      - name: nested
        let: {<<: *head, inner: "CONCATENATION(NEG(boxes), scores, axis=2)"}
        graph: CONCATENATION(RESHAPE(inner, [18]), TANH(input([2])))
        settings: *on
      - let: *head
        graph: NEG(CONCATENATION(boxes, scores, axis=2))
        settings: *on
        fires: false
