# Some integer kernels fail, or wrap around, on a value that calibration never saw. A clamp in front
# keeps every input inside their domain, and changes no value that was inside it already.

settings:
  divisor_sign: none  # Noted per operator, as an integer tensor does not show it.

functions:
  # `t`, kept at least `steps` above its zero point, or as far below it.
  kept_above(t, steps): MAXIMUM(t, encode(steps * t.format.scale, t.format)) like t
  kept_below(t, steps): MINIMUM(t, encode(-steps * t.format.scale, t.format)) like t
  is_guarded(t): t.const or t.op.kind in [MAXIMUM, MINIMUM] and t.op.rule ~ "^guard_"

  # Rounding cannot have made it negative.
  is_never_negative(t, depth=4):
    - {when: t.const, value: min(t) >= 0}
    - {when: t.format == none or t.is_input, value: true}
    - {when: t.format.range.min >= 0 or t.op.fused_activation_function == RELU, value: true}
    - {when: "t.op.kind in [ABS, EXP, LOGISTIC, RELU, RELU6, SQUARED_DIFFERENCE]", value: true}
    - {match: "t @ MUL(x, x, **_)", value: true}
    - when: depth > 0 and (t.op.kind in [ADD, MUL, QUANTIZE] or t.op.reduces or t.op.moves)
      value: all([is_never_negative(x, depth - 1) for x in flatten(t.op.inputs)
                  if x.format != none])
    - value: false

rules:
  - rule: note_divisor_sign
    phase: lower
    priority: 10
    match: DIV(_, b, **_)
    when: not b.const and b.range != none and (b.range.min > 0 or b.range.max < 0)
    set: {root.divisor_sign: 1 if b.range.min > 0 else -1}
    examples:
      - DIV(input([4]), input([4], 1, 2))
      - {graph: "DIV(input([4]), input([4], -2, 2))", fires: false}

  # DIV stops the interpreter at a divisor of zero.
  - rule: guard_divisor
    phase: fold
    match: DIV(_, b, **_)
    when: b.format != none and root.divisor_sign != none and not is_guarded(b)
    set: {root.b: "kept_above(b, 1) if root.divisor_sign > 0 else kept_below(b, 1)"}
    examples:
      - DIV(input([4]), input([4], 1, 2))
      - DIV(input([4]), input([4], -2, -1))
      - {graph: "DIV(input([4]), 3.0)", fires: false}

  # A root stops it at a negative operand, such as a variance that was rounded below zero.
  - rule: guard_root
    phase: fold
    match: SQRT|RSQRT(x)
    when: root.rule != none and not is_never_negative(x) and not is_guarded(x)
    set: {root.x: "kept_above(x, 0)"}
    examples:
      - graph: SQRT(SUB(input([4], 2, 3), input([4], 1, 2)))
        settings: {precision: a16w8}
      - let: {x: "input([2, 4], 1, 2)"}
        graph: RSQRT(ADD(MEAN(MUL(x, x), [1]), 0.01))
        settings: {precision: a16w8}
        fires: false

  # TFLite Micro aborts once the exponentials of an int8 row add up to 512, as on a blank input.
  - rule: guard_long_softmax
    phase: lower
    priority: 10
    enabled: micro_kernels
    match: SOFTMAX(x, **_)
    when: precision == a8w8 and all_float(x) and x.shape[-1] >= 512
    set: {root.precision: a16w8}
    because: TFLite Micro's int8 kernel aborts on long, flat rows
    examples:
      - {graph: "SOFTMAX(input([1, 600], -0.1, 0.1), beta=1.0)", target: micro}
      - {graph: "SOFTMAX(input([1, 8], -3, 3), beta=1.0)", target: micro, fires: false}

  # NEG leaves the lowest integer as it is, so what saturates would keep its sign.
  - rule: guard_negation
    phase: fold
    match: NEG(x)
    when: x.format != none and root.rule != none and not is_guarded(x)
    set: {root.x: "kept_above(x, round(x.format.range.min / x.format.scale) + 1)"}
    examples:
      - NEG(input([4]))
      - {graph: "ADD(input([4]), NEG(random([4])))", fires: false}
