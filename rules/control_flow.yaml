# A call is lowered like any operator, and chooses the formats on its boundary. The ports of its
# subgraphs then follow it.

marks:
  steers: false  # Its value helps to decide when a loop ends.

functions:
  entering(i): "[graph.inputs[i] for graph in root.callees]"
  leaving(i): "[graph.outputs[i] for graph in root.yielders]"

  # A value crosses no narrower than the operators inside take or give it.
  widest(operators):
    - let: {types: "flatten([root, operators]).precision.activation"}
      value: float if float32 in types else a16w8 if int16 in types else precision
  # A branch that calibration never took could give anything.
  were_reached(tensors): all([t.range != none or t.is_input for t in tensors])

  operand_format(i):
    - {when: "not all_float(root.xs[i])", value: none}
    - {when: root.loop_test != none, value: result_format(i)}
    - value: incoming(root.xs[i], widest(entering(i).readers))
  result_format(i):
    - {when: "not all_float(root.ys[i]) or not were_reached(leaving(i))", value: none}
    - when: root.loop_test == none
      value: spanning([root.ys[i], *leaving(i)], widest(leaving(i).op))
    - value: >-
        spanning([root.ys[i], root.xs[i], *leaving(i)],
                 widest([leaving(i).op, entering(i).readers]))

  # A copy of the constant that a subgraph's input is on every call and turn, or else the tensor.
  known(t):
    - let: {calls: callers(root.graph), call: "calls[0]", i: t.op.index}
      when:
        - t != none and t.is_input and len(calls) == 1 and not is_entry(root.graph)
        - root.graph in call.callees and call.xs[i].const
        - call.loop_test == none or call.yielders[0].outputs[i] == call.yielders[0].inputs[i]
      value: marked(call.xs[i])
    - value: t

rules:
  # A layer needs its weights to be constants, and cannot see through the call that passes them.
  - rule: copy_weights_into_subgraph
    phase: prepare
    enabled: precision.activation != float32
    match: layer(w=w, b=b?)
    when: known(w).const
    set: {root.w: known(w), root.b: known(b)}
    examples:
      - subgraphs:
          - let: &carried {h: "input([2, 4])", w: "input([4, 4])", turn: "input([], dtype=int32)"}
            graph: LESS(turn, 2)
          - {let: *carried, graph: "[FULLY_CONNECTED(h, w), w, ADD(turn, 1)]"}
        graph: &passing_weights >-
          WHILE(input([2, 4]), random([4, 4]), 0, cond_subgraph_index=1, body_subgraph_index=2,
                results=3) like [[2, 4], [4, 4], []] as [float32, float32, int32]
      - subgraphs:
          - {let: *carried, graph: "LESS(turn, 2)"}
          - {let: *carried, graph: "[FULLY_CONNECTED(h, w), TANH(w), ADD(turn, 1)]"}
        graph: *passing_weights
        fires: false

  # Rounded, a float counter could stall, or a residual never fall below its bound.
  - rule: find_loop_controls
    phase: prepare
    enabled: precision.activation != float32
    match: (*ys) @ yielders()
    let:
      is_loop: root.loop_test != none
      places: >-
        [i for i in indices(len(ys)) if ys[i].steers or (is_loop and any(entering(i).steers))]
      controls: flatten([root.loop_test and root.loop_test.outputs, [leaving(i) for i in places]])
    set: {controls.steers: true}
    examples:
      - subgraphs:
          - {let: {h: "input([2, 8])", time: "input([1])"}, graph: "LESS(time, 1.0)"}
          - let: {h: "input([2, 8])", time: "input([1])"}
            graph: "[MUL(h, 0.9), ADD(time, 0.3)]"
        graph: >-
          WHILE(input([2, 8]), [0.0], cond_subgraph_index=1, body_subgraph_index=2, results=2)
          like [[2, 8], [1]]

  # It stops at integers: sizes and picked indices are exact, or change a loop by whole turns.
  - rule: keep_loop_control_float
    phase: prepare
    priority: 100
    enabled: precision.activation != float32 and has_operator(WHILE)
    match: (*ys) @ $op(*xs, **_)
    when: any(ys.steers)
    let: {sources: "[x for x in flatten(xs) if x.dtype in [float32, bool] and not x.const]"}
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

  # `grid` makes the operators inside choose the boundary's formats, so that conversions cancel.
  - rule: lower_call
    phase: lower
    priority: 1
    match: (*ys) @ callees(xs=xs)
    when: precision.activation != float32 and supports(root, precision) and ys != []
    let:
      f_xs: "[operand_format(i) for i in indices(len(xs))]"
      f_ys: "[result_format(i) for i in indices(len(ys))]"
      ports: flatten([root.yielders.outputs, root.callees.inputs])
      formats:
        "[*[f for _ in root.yielders for f in f_ys], *[f for _ in root.callees for f in f_xs]]"
      call: rebuild(root, xs=[cast(x, f) for x, f in zip(xs, f_xs)]) like ys as f_ys
    check:
      - that: all([len(callers(graph)) == 1 and not is_entry(graph) for graph in root.callees])
        skip: its subgraph has other callers, so values cross in float
      - that: flatten([f_xs, f_ys]) != []
        skip: its subgraphs take and give float values, or calibration did not reach them
    set: {ports.grid: "[f or t.grid for t, f in zip(ports, formats)]"}
    replace: "[restore(y) for y in admit(call)]"
    examples:
      - &call
        subgraphs: &branches [{graph: "RELU(input([2, 8]))"}, {graph: "TANH(input([2, 8]))"}]
        graph: >-
          IF(input([1], dtype=bool), input([2, 8]), then_subgraph_index=1, else_subgraph_index=2,
             results=1) like [[2, 8]]
      - &shared_call
        subgraphs: *branches
        graph: >-
          [IF(input([1], dtype=bool), input([2, 8]), then_subgraph_index=1, else_subgraph_index=2,
              results=1) like [[2, 8]] for _ in indices(2)]
        fires: false

  # The bytes that arrive are in the format of the caller's operand.
  - rule: receive_callers_format
    phase: fold
    match: x @ INPUT(index=i)
    let: {caller: "callers(root.graph)[0]", f: "caller.xs[i].format"}
    when: all_float(x) and root.graph in caller.callees and f != none
    replace: DEQUANTIZE(INPUT(index=i) like x as f)
    examples: [*call, *shared_call]

  # The bytes that leave are read in the format of the caller's result.
  - rule: return_callers_format
    phase: fold
    match: OUTPUT(y, index=i)
    let: {caller: "callers(root.graph)[0]", f: "caller.ys[i].format"}
    when: all_float(y) and root.graph in caller.yielders and f != none
    replace: OUTPUT(cast(y, f), index=i)
    examples: [*call, *shared_call]
