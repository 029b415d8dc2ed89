# TFLite Micro's SPACE_TO_BATCH_ND never sets the value that it pads with, and takes whatever the
# arena held. simplify/dilation.yaml removes most of them; the rest get nothing to pad.
version: 2
enabled: [micro_kernels, has_operator(SPACE_TO_BATCH_ND)]

rules:
  # This waits for `fold`, so that the dilation rules see the margins and `x` has its final format.
  - rule: pad_before_slicing
    phase: fold
    match: y @ SPACE_TO_BATCH_ND(x, block, paddings)
    when: not paddings.const or any(paddings.values != 0)
    check:
      - that: paddings.const
        error: >-
          TFLite Micro would fill its computed margins from memory that nothing has set; fix the
          input's sizes with --input-shape, or export the model with constant margins
    let:
      untouched: "[[0, 0] for _ in x.shape[1 + block.size:]]"
      margins: astype([[0, 0], *list(paddings), *untouched], int32)
      padded: PAD(x, margins) like list(sum(margins, 1) + x.shape) as (x.format or x.dtype)
    replace: SPACE_TO_BATCH_ND(padded, block, astype(paddings * 0, int32)) like y
    examples:
      - graph: SPACE_TO_BATCH_ND(input([1, 4, 3, 1], -1, 3), [2, 2], [[0, 0], [0, 1]])
        target: micro
      - name: float_sequence
        graph: SPACE_TO_BATCH_ND(input([1, 5, 2]), [2], [[2, 1]])
        recipe: float32
        target: micro
      - name: computed
        graph: >-
          SPACE_TO_BATCH_ND(input([1, 4, 1]), [2], input([1, 2], 1, 1, int32)) like [2, 3, 1]
        target: micro
        error: memory that nothing has set
      - {graph: "SPACE_TO_BATCH_ND(input([1, 4, 1]), [2], [[0, 0]])", target: micro, fires: false}
