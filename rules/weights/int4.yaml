# What int4 weights need beyond their entries.

rules:
  # GPTQ. The result goes to every tensor that holds these weights, so that a tied table, or
  # weights that several signatures share, are still stored once.
  - rule: round_int4_for_inputs
    phase: round
    match: layer(x=x, w=w @ const)
    when:
      - precision.weight == int4 and per_channel and all_float(x, w) and all_finite(w)
      - root.output_axis == 0 and root.rows != none and w.size > 0
      - w.rounded == none and not has_layout(w.grid, precision, 0)
    observe: {m: "moments(x, root.rows)"}
    let:
      # With fewer rows than columns, much of what the moments show is chance.
      damping: 0.05 * max(1, m.mean.size / m.count)
      variances: diagonal(m.second)
      importance: variances / max(mean(variances), 1e-30) + damping
      clipping: stretches() if block() == none else [0.82, 0.86, 0.9, 0.94, 0.97, 1, 1.05, 1.1]
      f: searched(w, int4, block(), clipping, importance)
      sharing: holders(w)
    set: {sharing.rounded: "encode_for_inputs(w, f, m.second, damping)"}
    examples:
      - recipe: int4
        graph: &dense FULLY_CONNECTED(input([16, 64], 0.5, 1), random([8, 64]))
        min_sqnr: 28
      - name: tied
        recipe: int4
        let: {w: "random([8, 64])"}
        graph: FULLY_CONNECTED(EMBEDDING_LOOKUP(input([8], 0, 7, int32), w), w)
      - name: convolution
        recipe: int4
        settings: {block_size: none}
        graph: CONV_2D(input([1, 8, 8, 3], 0.5, 1), random([5, 3, 3, 3]), random([5]), stride_h=1,
                       stride_w=1)
      - {recipe: dynamic, graph: *dense, fires: false}

  - rule: use_rounded_weights
    phase: fold
    priority: 1
    match: y @ QUANTIZE(c @ const)
    when: c.rounded != none and c.rounded.format == y.format
    replace: marked(c.rounded)
    examples:
      - {recipe: int4, graph: *dense}
      - {recipe: dynamic, graph: *dense, fires: false}

  # Without XNNPACK, LiteRT 2.3's kernel for blocks forgets the activation.
  - rule: split_activation_from_blocks
    phase: fold
    match: y @ layer(w=w, fused_activation_function=activation)
    when: activation != NONE and w.format != none and w.format.block != none
    replace: activated(rebuild(root, fused_activation_function=NONE), activation)
    examples:
      - recipe: int4
        graph: FULLY_CONNECTED(input([3, 32]), random([4, 32]), fused_activation_function=RELU6)
      - {recipe: int4, graph: *dense, fires: false}

functions:
  activated(t, activation):
    - {when: activation == RELU, value: RELU(t)}
    - {when: activation == RELU6, value: RELU6(t)}
    - {when: activation == RELU_N1_TO_1, value: RELU_N1_TO_1(t)}
