# What must happen just before an operator's entry lowers it.

rules:
  - rule: supply_zero_bias
    phase: lower
    priority: 10
    match: y @ layer(w=w @ const, b=b?)
    when: b == none and all_float(w, y) and precision != float and root.needs_bias
    set: {root.b: "full([w.shape[root.output_axis]], 0.0)"}
    examples:
      - {graph: &dense "FULLY_CONNECTED(input([2, 8]), random([4, 8]))", recipe: int16x8}
      - {graph: *dense, fires: false}
