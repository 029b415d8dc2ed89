# What the rules for speed share. docs/fast-results.md says how they choose.
version: 2
export: [may_scale_at_run_time]

settings:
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
  # Whoever forbids float, or asks for integer inputs or outputs, has integer hardware.
  may_scale_at_run_time():
    run_time_scales and has_xnnpack and prefers_float()
    and input_type in [none, float32] and output_type in [none, float32]
