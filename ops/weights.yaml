# Weights beside float activations: their precisions, settings and roles.

version: 2
export:
  [weights_of, float_weights, runs_on, block, weights, has_layout, stretches, obstacle_to_blocks]

precisions:
  afw4: {activation: float32, weight: int4}  # Like afw8, with a scale for each block of a row.
  # The float kernel, with DEQUANTIZE before its weights. These need no entry.
  w16: {activation: float32, weight: float16, dequantized: true}
  w8: {activation: float32, weight: int8, dequantized: true}
  w4: {activation: float32, weight: int4, dequantized: true}

settings:
  weight_bits:
    type: integer or none
    values: [4, 8, 16]
    default: none
    scope: operator
    about: The bits of each weight. With none, the recipe decides.
  block_size:
    type: integer or none
    default: 32
    scope: operator
    about: How many int4 weights share a scale. With none, a whole channel does.
  least_constant:
    type: number
    least: 0
    default: 256
    scope: operator
    about: Constants of fewer values, other than a layer's weights, stay float32.

properties:
  weighted:
    type: flag
    default: false
    about: Its constant operands of two or more axes are weights, with channels along `output_axis`.
  # These are two because rules ask about each kernel in turn, whatever the precision is by then.
  int4_obstacle:
    type: text or none
    default: none
    about: Why its afw4 kernel would refuse or misread these weights, if it would.
  int8_obstacle:
    type: text or none
    default: none
    about: Why its afw8 kernel would refuse or misread these weights, if it would.

marks:
  rounded:
    type: tensor or none
    default: none
    about: The integers that were chosen for these weights, as a constant.

functions:
  weights_of(op): "[t for t in flatten(op.inputs) if t.const and t.rank > 1 and t.size > 0]"
  float_weights(op): "[t for t in weights_of(op) if t.dtype == float32]"
  runs_on(release): runtime == none or runtime >= release
  block(): block_size if per_channel and not precision.dequantized else none

  # A role: a scale for each index of `axis`. If `axis` is none or `per_channel` is off, one scale.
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

  # The int4 scales to try, as multiples of the one that clips nothing. A block has few values, so
  # clipping its largest seldom pays.
  stretches():
    - {when: block() == none, value: "[0.5, 0.6, 0.7, 0.78, 0.86, 0.93, 1, 1.07]"}
    - value: "[0.94, 0.97, 1, 1.03, 1.06, 1.09, 1.12, 1.15]"

  # Why no kernel could read this matrix in blocks, or none.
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
