# From the same ranges, the same formats and integers as the C++ quantizer. docs/upstream.md lists
# its defects, which are not copied.

version: 2

recipes:
  - recipe: compat
    about: "the C++ quantizer's choices: plain min and max, no accuracy rules"
    needs_ranges: true
    settings: {precision: a8w8, compat: true, share_compared_format: false}

enabled: compat

functions:
  # The operand, rounded to its own format. The C++ then converts it to the result's format: in
  # integers, or in float, multiplying by a reciprocal, if it is a constant with one reader.
  rounded_once(t):
    - let:
        own: decode(encode(t, incoming(t, precision)))
        step: calibrated(root.y, precision).scale
      when: t.const and t.uses == 1
      value: round(own * (1 / step)) * step
    - value: restore(cast(t, incoming(t, precision)))

  # The format for the range that the model records for a constant.
  claimed_format(c):
    - let: {span: absmax(stored_range(c)), axis: root.output_axis}
      when: root.layer and c == root.w and per_channel
      value: symmetric(full([c.shape[axis]], span), int8, axis)
    - value: symmetric(stored_range(c), int8)

rules:
  # Each operand takes a format of its own first, and only then the result's.
  - rule: round_joined_operands_twice
    phase: lower
    priority: early
    match: y @ joins(xs=xs)
    when: all_float(xs, y) and supports(root, precision)
    set: {root.xs: "[rounded_once(x) for x in xs]"}
    examples:
      - {recipe: compat, graph: "CONCATENATION(input([2, 4]), input([2, 4], 0, 3), random([2, 4]))"}
      - recipe: compat
        settings: {skip: '["skipped"]'}
        let:
          of_ids: CONCATENATION(input([2, 4], dtype=int32), input([2, 4], dtype=int32))
          skipped: CONCATENATION(input([2]), input([2]))
        graph: "[of_ids, skipped]"
        fires: false

  - rule: round_compared_operands_twice
    phase: lower
    priority: early
    match: y @ picks_extreme(a=a, b=b)
    when: all_float(a, b, y) and supports(root, precision)
    set: {root.a: rounded_once(a), root.b: rounded_once(b)}
    examples:
      - {recipe: compat, graph: "MAXIMUM(input([2, 4]), input([2, 4], 0, 3))"}
      - recipe: compat
        settings: {skip: '["skipped"]'}
        let: {of_ids: "MAXIMUM(input([2, 4], dtype=int32), 1)", skipped: "MAXIMUM(input([2]), 0.5)"}
        graph: "[of_ids, skipped]"
        fires: false

  # The C++ changes an input's or a constant's own type, so float readers see it rounded too.
  - rule: quantize_in_place
    phase: fold
    priority: special + 2
    match: q @ QUANTIZE(x)
    when:
      - x.dtype == float32 and (x.is_input or x.const)
      - q.dtype == int8 and is_per_tensor(q.format)
      - any([reader.kind != QUANTIZE for reader in x.readers])
    replace: {x: DEQUANTIZE(q)}
    examples:
      - {recipe: compat, let: {x: "input([2, 8])"}, graph: "[RELU(x), SIN(x)]"}
      - {recipe: compat, let: {x: "input([2, 8])"}, graph: "[RELU(x), TANH(x)]", fires: false}
      - name: other_conversions
        recipe: compat
        let:
          of_integers: QUANTIZE(input([2], dtype=format(int8, 0.01))) as format(int8, 0.02)
          of_result: RELU(SIN(input([2])))
          to_int16: QUANTIZE(input([2])) as format(int16, 1 / 32767)
          of_weights: FULLY_CONNECTED(input([1, 4]), random([2, 4]))
        graph: "[of_integers, of_result, to_int16, of_weights]"
        fires: false

  # An integer lookup reads one scale for its whole table. A layer that is tied to the table takes
  # that format too, so that the weights are stored once.
  - rule: share_format_of_tied_table
    phase: round
    priority: special
    match: looks_up_rows(w=w @ const)
    let: {sharing: holders(w)}
    when:
      - precision == a8w8 and w.dtype == float32 and w.grid == none
      - any([reader.layer for reader in flatten(sharing.readers)])
    set: {sharing.grid: "symmetric(stored_range(w) or w, int8)"}
    examples:
      - recipe: compat
        let: &table {w: "random([8, 32])", ids: "input([3], 0, 7, int32)"}
        graph: &tied FULLY_CONNECTED(EMBEDDING_LOOKUP(ids, w), w)
      - {name: untied, recipe: compat, let: *table, graph: "EMBEDDING_LOOKUP(ids, w)", fires: false}
      - name: int16
        recipe: compat
        settings: {precision: a16w8}
        let: *table
        graph: *tied
        fires: false
      - name: trained
        recipe: compat
        let:
          ids: input([3], 0, 7, int32)
          w: DEQUANTIZE(random([8, 32], dtype=format(int8, 0.01)))
        graph: *tied
        fires: false
      - name: quantized_before
        recipe: compat
        let:
          ids: input([3], 0, 7, int32)
          w: random([8, 32], dtype=format(int8, 0.01))
          rows: EMBEDDING_LOOKUP(ids, w) as float32
        graph: FULLY_CONNECTED(rows, w)
        fires: false

  # Where the model records a range for a constant, the C++ uses that and ignores the values.
  - rule: trust_stored_range_of_constant
    phase: round
    match: $op(*xs, **_)
    let:
      claimed: >-
        [c for c in xs if c and c.const and stored_range(c) and all_float(c) and c.grid == none
         and stored_range(c) != c.range]
    when: claimed != []
    set: {claimed.grid: "[claimed_format(c) for c in claimed]"}
    examples:
      - {recipe: compat, graph: "ADD(input([2, 8]), ranged(random([8]), -2, 2))"}
      - {recipe: compat, graph: "ADD(input([2, 8]), random([8]))", fires: false}
