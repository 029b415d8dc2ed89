# Whatever decides when a loop ends stays float. Once rounded, a counter could stop rising, or a
# residual never fall below its bound, and the loop would run for ever.
#
# The mark `steers` starts at the result of each loop's test, and spreads backwards through
# operators and into the subgraphs that compute a marked value.

version: 2

marks:
  steers: {type: flag, default: false, about: Its value helps to decide when a loop ends.}

enabled: run.precision.activation != float32

functions:
  test_results(call): call.loop_test.outputs if is_loop(call) else []

  # A loop's result is also its operand on the next turn, where it may steer.
  result_steers(i): root.ys[i].steers or (is_loop(root) and any(entering(i).steers))

  # Sizes and indices are integers, which are exact or change a loop only by whole turns.
  may_be_rounded(t): t.dtype in [float32, bool] and not t.const

rules:
  # At a call, marks the result of its test and the subgraph outputs behind each marked result.
  - rule: find_loop_controls
    phase: prepare
    match: (*ys) @ yielders()
    let:
      steering_outputs: "[leaving(i) for i in indices(len(ys)) if result_steers(i)]"
      controls: flatten([test_results(root), steering_outputs])
    set: {controls.steers: true}
    examples:
      - subgraphs:
          - {let: {h: "input([2, 8])", time: "input([1])"}, graph: "LESS(time, 1.0)"}
          - let: {h: "input([2, 8])", time: "input([1])"}
            graph: "[MUL(h, 0.9), ADD(time, 0.3)]"
        graph: >-
          WHILE(input([2, 8]), [0.0], cond_subgraph_index=1, body_subgraph_index=2, results=2)
          like [[2, 8], [1]]

  # An operator with a marked result stays float, and passes the mark to its operands.
  - rule: keep_loop_control_float
    phase: prepare
    priority: overriding
    enabled: has_operator(WHILE)
    match: (*ys) @ $op(*xs, **_)
    when: any(ys.steers)
    let: {sources: "[x for x in flatten(xs) if may_be_rounded(x)]"}
    set: {root.precision: float, sources.steers: true}
    because: it decides when a loop ends
    examples:
      - subgraphs:
          - {let: {x: "input([1])"}, graph: "GREATER(x, 1.0)"}
          - graph: MUL(input([1]), 0.5)
        graph: >-
          WHILE(input([1], 1, 9), cond_subgraph_index=1, body_subgraph_index=2, results=1)
          like [[1]]
      - {graph: "LESS(input([2, 8]), 2.0)", fires: false}
