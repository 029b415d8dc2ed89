# Measurements and embeddings have no bounds, and in a small dense network each sample shows only a
# few values of a tensor. Other data then exceeds the ranges, and one clipped value outweighs the
# rounding of all the rest. No trial can see that, as the samples that score it count towards the
# ranges.
version: 2

settings:
  margin:
    type: number
    least: 1
    default: 1
    scope: run
    about: Multiplies the ranges of a small dense network, where calibration saw few values.

functions:
  # It normalizes its input or looks it up, and its layers read short rows.
  is_small_and_unbounded(graph):
    - let: {sizes: "[op.x.size for op in graph.operators if op.layer]"}
      value: >-
        sizes != [] and max(sizes) <= 32
        and (any(graph.operators.looks_up_rows)
             or any([steps_after(x) != [] for x in graph.inputs]))

  wants_margin(t):
    takes_own_range(t) and not (t.is_input or t.clipped) and t.range != none and t.useful == none
  with_margin(seen): range(margin * min(seen.min, 0), margin * max(seen.max, 0))

rules:
  - rule: leave_margin
    phase: ranges
    priority: special + 2
    enabled: [margin > 1, not foresee, run.precision == a8w8, is_small_and_unbounded(subgraph(0))]
    match: y @ layer(x=x)
    let:
      fresh: "[t for t in [x, y] if wants_margin(t)]"
      scarce: "[t for t, samples in zip(fresh, counts) if samples * t.size < 1000]"
    when: fresh != []
    observe: {counts: "[sample_count(t) for t in fresh]"}
    set:
      scarce.range: "[with_margin(t.range) for t in scarce]"
      scarce.clipped: true
    examples:
      - graph: FULLY_CONNECTED(SUB(input([1, 4]), 0.5), random([2, 4]))
        settings: &on {margin: 1.5}
      - graph: FULLY_CONNECTED(input([1, 4]), random([2, 4]))
        settings: *on
        fires: false
