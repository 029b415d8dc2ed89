# softmax.yaml
extends: builtin
ops:
  - op: y @ SOFTMAX(x)
    ports:
      x: incoming
      y: {a8w8: "restricted(1 / 256, -128)", a16w8: "restricted(1 / 32768, 0)"}
    version: by_type(x, 2, 3)
    releases: [1.5.0, 1.14.0, 2.3.0]
    examples: SOFTMAX(input([2, 8], -3, 3), beta=1.0)
