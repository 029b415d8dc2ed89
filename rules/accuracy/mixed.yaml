# If a model comes partly quantized, its author left the rest in float on purpose.
version: 2

settings:
  keep_mix:
    type: flag
    default: false
    scope: run
    about: Leaves alone the float operators of a model that came quantized.

functions:
  # Some operator computes in integers. Integer tables or inputs, or trained ranges, do not count.
  was_quantized(graph):
    any([(op.layer or has_operator(QUANTIZE)) and flatten(op.outputs.format) != []
         for op in graph.operators if op.kind not in [QUANTIZE, DEQUANTIZE]])

rules:
  - rule: keep_float_operators
    phase: select
    priority: fallback
    enabled:
      - keep_mix and prefers_float() and only == []
      - has_operator(QUANTIZE, DEQUANTIZE) and was_quantized(subgraph(0))
    optional: true
    match: $op(*xs, **_)
    when: float32 in flatten([xs, root.outputs]).dtype and op not in [QUANTIZE, DEQUANTIZE]
    set: {root.precision: float}
    because: the model came quantized, with this in float; --set keep_mix=false converts it too
    examples:
      - let: &mixed {q: "RELU(QUANTIZE(input([8])) as format(int8, 1 / 127))"}
        graph: EXP(DEQUANTIZE(q))
        settings: {keep_mix: true}
      - {let: *mixed, graph: DEQUANTIZE(q), settings: {keep_mix: true}, fires: false}
