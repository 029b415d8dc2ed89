# Files ship with float16, sparse or integer weights. Quantization starts from float32.

rules:
  - rule: expand_sparse_constant
    phase: prepare
    match: DENSIFY(c @ const)
    replace: densify(c)
    examples:
      - ADD(input([2, 2]), DENSIFY(sparse([[0.5, 0.0], [0.0, -1.0]])))

  - rule: expand_narrow_constant
    phase: prepare
    match: DEQUANTIZE(c @ const)
    when: not c.is_sparse
    replace: marked(decode(c), grid=c.format)
    examples:
      - ADD(input([8]), DEQUANTIZE(random([8], dtype=float16)))
      - ADD(input([8]), DEQUANTIZE(random([8], dtype=format(int8, 1 / 127))))
      - {graph: "TANH(DEQUANTIZE(input([8], dtype=format(int8, 1 / 127))))", fires: false}

  - rule: expand_hybrid_weights
    phase: prepare
    match: layer(x=x, w=w @ const)
    when: x.dtype == float32 and w.format != none and precision.activation != float32
    set: {root.w: "marked(decode(w), grid=w.format)"}
    examples:
      - graph: &hybrid FULLY_CONNECTED(input([2, 16]), random([4, 16], dtype=format(int8, 1 / 127)))
        exact: false  # The hybrid kernel rounds its input.
      - {graph: *hybrid, recipe: dynamic, fires: false}
