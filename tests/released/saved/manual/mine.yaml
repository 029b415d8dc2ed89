# mine.yaml
extends: builtin
rules:
  - rule: multiply_by_reciprocal
    phase: prepare
    match: DIV(x, k @ const, **opts)
    when: k.dtype == float32 and all(k.values != 0)
    replace: MUL(x, 1 / k, **opts)
    examples:
      - DIV(input([1, 8]), 4.0)
      - {graph: "DIV(input([1, 8]), input([1, 8], 1, 2))", fires: false}
