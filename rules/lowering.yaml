# What must happen just before an operator's entry lowers it.

rules:
  # From one pixel every way of resizing is the same, and in this one the integer kernel is exact.
  - rule: align_corners_of_one_pixel
    phase: prepare
    enabled: precision.activation != float32 and not compat
    match: RESIZE_BILINEAR(x, _, align_corners=false, **_)
    when: slice(x.signature, 1, 3) == [1, 1]
    set: {root.align_corners: true, root.half_pixel_centers: false}
    examples:
      - RESIZE_BILINEAR(input([1, 1, 1, 4]), [65, 65], half_pixel_centers=true)
      - {graph: "RESIZE_BILINEAR(input([1, 2, 2, 4]), [4, 4])", fires: false}

  - rule: supply_zero_bias
    phase: lower
    priority: 10
    match: y @ layer(w=w @ const, b=b?)
    when: b == none and all_float(w, y) and precision != float and root.needs_bias
    set: {root.b: "full([w.shape[root.output_axis]], 0.0)"}
    examples:
      - {graph: &dense "FULLY_CONNECTED(input([2, 8]), random([4, 8]))", recipe: int16x8}
      - {graph: *dense, fires: false}
