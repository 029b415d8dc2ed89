# tests/ops/test_gpu.py holds each claim against the accelerator. The rewrites are in rules/gpu/.

version: 2

settings:
  gpu_kernels:
    type: flag
    default: false
    scope: run
    about: Keep to what LiteRT's GPU accelerator takes and computes rightly. Its target sets this.

targets:
  - target: gpu
    about: LiteRT's GPU accelerator, with the CPU for what it does not take
    verify: [gpu, xnnpack]
    # The GPU computes in float whatever the file says, so integer activations only add error.
    recipe: dynamic
    settings: {gpu_kernels: true, needs_fixed_shapes: true, computes_in_float16: true}
