# softmax.yaml
extends: builtin
ops:
  - op: y @ SOFTMAX(x)
    precisions: a8w8
    ports: {x: incoming, y: calibrated}
    examples: SOFTMAX(input([2, 8], -3, 3), beta=1.0)
