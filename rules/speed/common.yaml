# What the rules for speed share. docs/fast-results.md says how they choose.
version: 2
export: [seeks_speed, may_scale_at_run_time]

settings:
  has_xnnpack:
    type: flag
    default: false
    scope: run
    about: The target runs models on XNNPACK, where an operator that it declines is far slower.
  fast_path:
    type: flag
    default: false
    scope: run
    about: Keep operators on XNNPACK, in float if need be, and quantize only where that saves time.
  run_time_scales:
    type: flag
    default: false
    scope: run
    about: A layer may quantize its input as it runs. On when no recipe is named.
  run_time_scales_everywhere:
    type: flag
    default: false
    scope: run
    about: No activation has a fixed scale. A trial switches this on where it pays.

functions:
  seeks_speed(): fast_path and has_xnnpack

  # Whoever forbids float, or asks for integer inputs or outputs, has integer hardware.
  may_scale_at_run_time():
    run_time_scales and has_xnnpack and prefers_float()
    and input_type in [none, float32] and output_type in [none, float32]
