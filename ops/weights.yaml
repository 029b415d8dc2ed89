# Weights beside float activations: their precisions, settings and roles.

precisions:
  afw4: {activation: float32, weight: int4}  # Like afw8, with a scale for each block of a row.
  # The float kernel, with DEQUANTIZE before its weights. These need no entry.
  w16: {activation: float32, weight: float16, dequantized: true}
  w8: {activation: float32, weight: int8, dequantized: true}
  w4: {activation: float32, weight: int4, dequantized: true}

settings:
  weight_bits: none  # 4, 8 or 16, in place of the recipe's.
  block_size: 32  # Weights that share a scale in afw4; none for a whole channel.
  least_constant: 256  # Constants of fewer values, other than a layer's weights, stay float32.

properties:
  # Its constant operands of two or more axes are weights, with channels along `output_axis`.
  weighted: false
  # Why its afw4 kernel would refuse or misread these weights, if it would.
  int4_obstacle: none
  # The same for afw8.
  int8_obstacle: none

marks:
  rounded: none  # The integers that were chosen for these weights, as a constant.

functions:
  weights_of(op): "[t for t in flatten(op.inputs) if t.const and t.rank > 1 and t.size > 0]"
  float_weights(op): "[t for t in weights_of(op) if t.dtype == float32]"
  runs_on(release): runtime == none or runtime >= release
  block(): block_size if per_channel and not precision.dequantized else none

  # A role. It has a scale for each index of `axis` if the settings allow, and one if that is none.
  weights(t, p, axis, fx=none):
    - when: p.activation != float32 or not t.const
      value: per_axis(t, p, axis, fx)
    - when: not all_finite(t)
      skip: its weights {t} are not all finite
    - when: p == afw4 and root.int4_obstacle != none
      skip: "{root.int4_obstacle}"
    - when: has_layout(t.grid, p, axis)
      value: t.grid
    - when: t.rounded != none and has_layout(t.rounded.format, p, axis)
      value: t.rounded.format
    - when: p.weight == int4 and axis == 0 and per_channel
      value: searched(t, int4, block(), stretches())
    - let: {f: "symmetric(t, p.weight, axis if per_channel else none)"}
      value: format(f.dtype, f.scale, 0, f.axis)  # Divides by the scale that is stored.

  has_layout(f, p, axis): >-
    f != none and f.dtype == p.weight and all(f.zero == 0) and f.axis in [none, axis]
    and f.block == (block() if p == afw4 else none)

  # Multiples of the scale that clips nothing. The largest of few values is seldom worth clipping.
  stretches():
    - {when: block() == none, value: "[0.5, 0.6, 0.7, 0.78, 0.86, 0.93, 1, 1.07]"}
    - value: "[0.94, 0.97, 1, 1.03, 1.06, 1.09, 1.12, 1.15]"

  # What every kernel with blocks asks of a matrix.
  obstacle_to_blocks(w):
    - {when: block() == none, value: none}
    - when: block_size < 2 or block_size % 2 != 0 or w.shape[-1] % block_size != 0
      value: '"its rows do not divide into even blocks of `block_size` weights"'
    - when: not runs_on([2, 21, 0])
      value: '"blocks need runtime 2.21"'
    - let: {peak: "max(absmax(w, 0))"}
      when: w.const and (peak > 2 ** 18 or (0 < peak and peak < 2 ** -14))
      value: '"float16 cannot hold the scales of its blocks"'
    - value: none
