# What must happen just before an operator's entry lowers it.

version: 2

rules:
  # Resizing one pixel only repeats it, whatever the options. With these options, the integer kernel
  # does so exactly.
  - rule: align_corners_of_one_pixel
    phase: prepare
    enabled: run.precision.activation != float32 and not compat
    match: RESIZE_BILINEAR(x, _, align_corners=false, **_)
    when: x.signature[1:3] == [1, 1]
    set: {root.align_corners: true, root.half_pixel_centers: false}
    examples:
      - RESIZE_BILINEAR(input([1, 1, 1, 4]), [65, 65], half_pixel_centers=true)
      - {graph: "RESIZE_BILINEAR(input([1, 2, 2, 4]), [4, 4])", fires: false}

  # Some integer kernels fail, or overflow, without a bias.
  - rule: supply_zero_bias
    phase: lower
    priority: early
    match: y @ layer(w=w @ const, b=b?)
    when: b == none and all_float(w, y) and precision != float and root.needs_bias
    set: {root.b: "full([w.shape[root.output_axis]], 0.0)"}
    examples:
      - {graph: &dense "FULLY_CONNECTED(input([2, 8]), random([4, 8]))", recipe: int16x8}
      - {graph: *dense, fires: false}
      - name: not_needed
        settings: {precision: a16w8, skip: '["skipped"]'}
        let:
          biased: FULLY_CONNECTED(input([1, 4]), random([2, 4]), random([2]))
          skipped: FULLY_CONNECTED(input([1, 4]), random([2, 4]))
          bytes: format(int8, 1 / 64)
          quantized: FULLY_CONNECTED(input([1, 4], dtype=bytes), random([2, 4], dtype=bytes))
        graph: "[biased, skipped, quantized]"
        fires: false
