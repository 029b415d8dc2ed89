# A tensor's extremes are rare, and covering them makes every step coarser.

settings:
  clip: false  # How many times a clipped value's error counts; larger is more careful.
  share_ranges: false

marks:
  clipped: false

functions:
  # All that `t` is used for is to reach the result of one integer operator, value for value.
  only_moved(t):
    - let: {op: "t.readers[0]"}
      value: >-
        t.uses == 1 and t in flatten(op.moves) and len(op.outputs) == 1 and is_integer(op)
        and op.outputs[0].grid == none
  takes_own_range(t): is_free(t) and not (share_ranges and only_moved(t))

rules:
  - rule: clip_tails
    phase: ranges
    priority: 1
    enabled: clip
    match: $op(*operands, **_)
    let: {fresh: "[t for t in operands if is_free(t) and not t.clipped and takes_own_range(t)]"}
    when: fresh != [] and precision.activation == int8
    observe: {histograms: "[histogram(t) for t in fresh]"}
    set:
      fresh.range: >-
        [least_error_range(bins, within_use(t), int8, clip) for t, bins in zip(fresh, histograms)]
      fresh.clipped: true
    examples:
      - {graph: &skewed "NEG(EXP(input([64, 64], -4, 4)))", settings: {clip: 0.05}, min_sqnr: 20}
      - {graph: *skewed, settings: {clip: 1, precision: a16w8}, fires: false}

  # One rounding, straight to the format that the values end in, where there would be two. A
  # maximum or a slice also discards values, which then need no room.
  - rule: share_range
    phase: ranges
    priority: 2
    enabled: share_ranges
    match: y @ moves()
    let: {sources: "[t for t in flatten(root.moves) if is_free(t) and only_moved(t)]"}
    when: sources != [] and y.range != none
    set: {sources.range: "[y.range for _ in sources]"}
    examples:
      - graph: REDUCE_MAX(ADD(input([4, 16]), random([16])), [1])
        settings: {share_ranges: true}
      - let: {x: "ADD(input([4, 16]), random([16]))"}
        graph: "[x, REDUCE_MAX(x, [1])]"
        settings: {share_ranges: true}
        fires: false
