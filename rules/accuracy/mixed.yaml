# Whoever quantized part of a model left the rest in float for a reason, which no longer shows.

settings:
  keep_mix: false

functions:
  # As opposed to a float model that has integer tables, or an integer input, or trained ranges.
  was_quantized(graph):
    any([(op.layer or has_operator(QUANTIZE)) and flatten(op.outputs.format) != []
         for op in graph.operators if op.kind not in [QUANTIZE, DEQUANTIZE]])

rules:
  - rule: keep_float_operators
    phase: select
    priority: -1
    enabled:
      - keep_mix and allow_float and not avoid_float and only == []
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
