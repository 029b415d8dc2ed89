# tests/ops/test_targets.py holds each claim against Vela and TFLite Micro.

version: 2

targets:
  - target: ethos-u
    about: Arm Ethos-U55 and U65 through Vela, with TFLite Micro for what stays on the CPU
    extends: micro
    verify: [vela, cpu]
    # TFLite Micro has no kernel for these, but Vela puts them on the NPU whatever their shape.
    supports:
      a8w8: [EXP, GELU, LOG, RELU_0_TO_1, RELU_N1_TO_1, TILE]
      a16w8: [EXP, LOG, MIRROR_PAD, REDUCE_MAX, REDUCE_MIN, TILE]
    lacks: {a16w8: [PRELU]}  # Vela fails on it.
    check:
      SUM:
        - that: x.size <= y.size * 2 ** 16
          skip: Vela fails on a sum of more than 65,536 values
