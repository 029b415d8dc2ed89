# What the entries in ops/recurrent.yaml need before and after they are lowered.

version: 2

functions:
  expanded(t): t if t == none or t.format == none else marked(decode(t), grid=t.format)

rules:
  - rule: keep_basic_lstm_float
    phase: select
    priority: forced
    optional: true
    match: LSTM(*_, kernel_type=BASIC, **_)
    set: {root.precision: float}
    because: its five-operand kernel has only fixed uint8 formats
    examples:
      let: {five: "[input([1, 4]), input([1, 4]), random([16, 8]), random([16]), input([1, 4])]"}
      graph: LSTM(*five, kernel_type=BASIC, fused_activation_function=TANH, results=4)

  # An integer kernel reads the scales of its inner values from extra tensors, the intermediates.
  # Float kernels ignore them, and calibration finds their ranges.
  - rule: add_intermediates
    phase: prepare
    match: y @ scaled_intermediates()
    when:
      - all_float(y) and precision.activation != float32 and supports(root, precision)
      - len(root.intermediates) < root.scaled_intermediates
    set: {root.intermediates: "padded_intermediates(root, root.scaled_intermediates)"}
    examples:
      - let: &operands
          w: "[random([3, 4]) for _ in indices(4)]"
          r: "[random([3, 3]) for _ in w]"
          b: "[random([3]) for _ in w]"
          state: ["variable([1, 3])", "variable([1, 3])"]
        graph: &lstm >-
          LSTM(input([1, 4]), *w, *r, none, none, none, *b, none, none, *state,
               fused_activation_function=TANH)
      - {let: *operands, graph: *lstm, recipe: dynamic, fires: false}
      - {name: no_kernel, let: *operands, graph: *lstm, settings: {precision: a16w8}, fires: false}
      - name: quantized
        let: *operands
        graph: >-
          LSTM(input([1, 4], dtype=format(int8, 0.01)), *w, *r, none, none, none, *b, none, none,
               *state, fused_activation_function=TANH) like [1, 3] as format(int8, 1 / 128)
        runs: false
        fires: false

  # Integer weights beside float activations go back to float32, from which quantization starts.
  - rule: expand_hybrid_recurrence
    phase: prepare
    match: (*ys) @ $op(x, *rest, **opts)
    when:
      - root.recurrent and all_float(x) and precision.activation != float32
      - supports(root, precision) and any(flatten(rest).format)
    replace: $op(x, *[expanded(t) for t in rest], **opts) like ys
    examples:
      - graph: &svdf >-
          SVDF(input([1, 8]), constant(random([4, 8]), format(int8, 1 / 127)),
               constant(random([4, 3]), format(int8, 1 / 127)), random([4]), variable([1, 12]),
               rank=1, fused_activation_function=RELU)
        exact: false
      - {graph: *svdf, recipe: dynamic, fires: false}
      - {name: no_kernel, graph: *svdf, settings: {precision: a16w8}, fires: false}
      - name: quantized
        let: &integer_svdf
          x: input([1, 8], dtype=format(int8, 1 / 127))
          w: random([4, 8], dtype=format(int8, 1 / 127))
          memory: random([4, 3], dtype=format(int16, 1 / 32767))
          state: variable([1, 12], format(int16, 8 / 32767))
          quantized: SVDF(x, w, memory, none, state, rank=1, fused_activation_function=RELU)
        graph: RELU(quantized)
        fires: false

  # TFLite Micro's integer kernel crashes without a bias.
  - rule: supply_svdf_bias
    phase: lower
    priority: early
    match: SVDF(x, w, _, b?, _, rank=rank, **_)
    when: b == none and all_float(x) and precision.activation != float32
    set: {root.b: "full([w.shape[0] // max(rank, 1)], 0.0)"}
    examples:
      - graph: &unbiased >-
          SVDF(input([1, 8]), random([8, 8]), random([8, 3]), none, variable([1, 24]), rank=2,
               fused_activation_function=RELU)
      - {graph: *unbiased, recipe: dynamic, fires: false}
      - {name: biased, graph: *svdf, fires: false}
      - {name: quantized, let: *integer_svdf, graph: quantized, fires: false}

  # The reader of a state tensor also writes it, and would write to the converted copy. So the state
  # itself takes the reader's format.
  - rule: retype_state
    phase: fold
    match: y @ QUANTIZE|DEQUANTIZE(state)
    when: state.is_variable and state.uses == 1
    replace: retyped(state, y.format)
    examples:
      - {let: *operands, graph: *lstm}
      - {graph: "RELU(input([2, 8]))", fires: false}
      - name: shared
        let: {state: "variable([4], format(int8, 0.01))"}
        graph: "[DEQUANTIZE(state), RELU(state)]"
        fires: false
