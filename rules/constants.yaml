# Files ship with float16, sparse or integer weights. Quantization starts from float32.

rules:
  - rule: expand_sparse_constant
    phase: prepare
    match: DENSIFY(c @ const)
    replace: densify(c)

  - rule: expand_narrow_constant
    phase: prepare
    match: DEQUANTIZE(c @ const)
    when: not c.is_sparse
    replace: marked(decode(c), grid=c.format)

  - rule: expand_hybrid_weights
    phase: prepare
    match: layer(x=x, w=w @ const)
    when: x.dtype == float32 and w.format != none and precision.activation != float32
    set: {root.w: "marked(decode(w), grid=w.format)"}
