# Integers saturate, so a range need not cover values that no reader can tell apart: the far
# negative tail before an activation, or the -1e9 with which a mask silences attention.

settings:
  saturate: false
  masked: -1000  # A logit below this was put there by a mask.
enabled: saturate

marks:
  least_peak: none  # Of logits: the lowest that the winner of a row ever is.

functions:
  # The values of its operand `t` that an operator can tell apart.
  needed_by(op, t):
    - when: op.kind == SOFTMAX and t.least_peak != none and op.beta > 0
      # All that saturates adds up to a quarter of a percent of the weakest winner.
      value: "[t.least_peak - (6 + log2(max(t.shape[-1], 1)) * 0.7) / op.beta, inf]"
    - when: op.flat_below != none or op.flat_above != none
      value: "[-inf if op.flat_below == none else op.flat_below, op.flat_above or inf]"
    - {when: not passes_need(op), value: "[-inf, inf]"}
    - {when: t in flatten(op.moves), value: "op.outputs[0].useful"}
    - let: {low: "op.y.useful[0]", other: op.b if t == op.a else op.a}
      # A floor of zero comes from RELU, whose operands equalization may yet rescale.
      when: op.kind in [ADD, SUB] and op.a != op.b and low != 0 and other.range != none
      value: >-
        [low - other.range.max, inf] if op.kind == ADD
        else [low + other.range.min, inf] if t == op.a else [-inf, other.range.max - low]
    - let: {other: op.b if t == op.a else op.a}
      # As in `(1 - keep) * -1e9`, where the other factor is a flag.
      when: op.kind == MUL and t.const and list(abs(other.range)) in [[0, 1], [1, 0]]
      value: op.y.useful if other.range.min == 0 else list(-op.y.useful[[1, 0]])
    - value: "[-inf, inf]"

  passes_need(op):
    len(op.outputs) == 1 and op.outputs[0].useful != none and activation_of(op) == NONE

  useful_part(t):
    - let:
        needs: "[needed_by(op, t) for op in t.readers]"
        ends: "[item(min([need[0] for need in needs])), item(max([need[1] for need in needs]))]"
      value: none if ends == [-inf, inf] else ends

  # The lowest value of `t` that no mask has touched.
  unmasked_floor(t):
    - {when: t.range.min > masked, value: t.range.min}
    - {match: "t @ ADD(a, b, **_)", value: unmasked_floor(a) + unmasked_floor(b)}
    - {match: "t @ SUB(a, b, **_)", when: b.range.max > -masked, value: unmasked_floor(a)}
    - when: t.op.moves
      value: item(min([unmasked_floor(x) for x in flatten(t.op.moves)]))
    - value: 0

  # It is worth asking how much of this tensor is useful.
  may_saturate(t):
    t != none and t.dtype == float32 and t.grid == none and t.uses <= 256
    and (not t.const or absmax(t) > -masked)

rules:
  # Calibration leaves infinities out, and so would not see the mask at all.
  - rule: tame_infinite_mask
    phase: prepare
    match: ADD|SELECT|SELECT_V2(*_, **_)
    let:
      infinite: "[c for c in [root.a, root.b] if c.const and all_float(c) and min(c) == -inf]"
      mask: infinite[0]
      tamed: marked(max(mask, -1e30))
    when: infinite != [] and all([op.kind in [ADD, SELECT, SELECT_V2] for op in mask.readers])
    set:
      root.a: tamed if root.a == mask else root.a
      root.b: tamed if root.b == mask else root.b
    replace: {mask: tamed}
    examples:
      - graph: SOFTMAX(ADD(input([2, 2], -3, 3), [[0.0, -inf], [0.0, 0.0]]), beta=1.0)
        settings: {saturate: true}
      - graph: SOFTMAX(ADD(input([2, 2], -3, 3), [[0.0, -1e9], [0.0, 0.0]]), beta=1.0)
        settings: {saturate: true}
        fires: false

  - rule: measure_peaks
    phase: widen
    priority: 2
    match: SOFTMAX(x, **_)
    when: is_free(x) and is_integer(root)
    observe: {winners: "peaks(x, masked)"}
    set: {x.least_peak: winners.min}
    examples:
      - graph: SOFTMAX(ADD(input([4, 3], -3, 3), [0.0, 1.0, -100.0]), beta=1.0)
        settings: {saturate: true}
      - graph: SOFTMAX(input([4, 3], -3, 3), beta=1.0)
        settings: {saturate: true, precision: float}
        fires: false

  # With stored ranges only, or inside a loop, there are no rows to look at.
  - rule: bound_peaks
    phase: widen
    priority: 1
    match: SOFTMAX(x, **_)
    when: is_free(x) and x.least_peak == none and x.range.min < masked
    set: {x.least_peak: unmasked_floor(x)}
    examples:
      - let: {x: "ranged(ADD(ranged(input([4, 3], -3, 3), -3, 3), [0.0, 0.0, -1e9]), -1e9, 3)"}
        graph: SOFTMAX(x, beta=1.0)
        settings: {saturate: true}
        data: false
      - graph: SOFTMAX(ranged(input([4, 3], -3, 3), -3, 3), beta=1.0)
        settings: {saturate: true}
        data: false
        fires: false

  # Works backwards from the operators that are blind to some values.
  - rule: note_useful_values
    phase: widen
    match: $op(*operands, **_)
    when: root.kind == SOFTMAX or root.flat_below != none or passes_need(root)
    let: {candidates: "[t for t in operands if may_saturate(t)]"}
    set: {candidates.useful: "[useful_part(t) for t in candidates]"}
    examples:
      - let: {mask: "MUL(SUB(1.0, CAST(input([4, 6], dtype=int32)) as float32), -1e4)"}
        graph: SOFTMAX(CONCATENATION(input([4, 1]), ADD(input([4, 6]), mask), axis=1), beta=1.0)
        settings: {saturate: true}
      - let: {x: "input([4, 6], -30, 3)"}
        graph: "[HARD_SWISH(x), NEG(x)]"
        settings: {saturate: true}
        min_sqnr: 15
        fires: false

  - rule: narrow_to_useful_values
    phase: ranges
    match: $op(*operands, **_)
    let: {narrowed: "[t for t in operands if is_free(t) and t.useful != none and t.range != none]"}
    when: narrowed != []
    set: {narrowed.range: "[within_use(t) for t in narrowed]"}
    examples:
      - graph: HARD_SWISH(input([4, 6], -300, 3))
        settings: {saturate: true}
      - graph: NEG(input([4, 6], -300, 3))
        settings: {saturate: true}
        fires: false
