# The StableHLO operators that LiteRT runs on narrow integers. None of them reads a scale.

version: 2

ops:
  - op: y @ STABLEHLO_MAXIMUM(a, b)
    commutative: true
    ports: {y: calibrated, a: same_scale(y), b: same_scale(y)}
    releases: [2.16.0]
    properties: {elementwise: true, moves: "[a, b]", commutes_with_scale: "[a, b, y]"}
    examples: STABLEHLO_MAXIMUM(input([2, 8]), input([2, 8], -2, 2))

  - op: y @ STABLEHLO_MINIMUM(a, b)
    commutative: true
    ports: {y: calibrated, a: same_scale(y), b: same_scale(y)}
    releases: [2.16.0]
    properties: {elementwise: true, moves: "[a, b]", commutes_with_scale: "[a, b, y]"}
    examples: STABLEHLO_MINIMUM(input([2, 8]), input([2, 8], -2, 2))

  - op: y @ STABLEHLO_PAD(x, fill)
    ports: {x: padded, fill: same_scale(x), y: same_scale(x)}
    releases: [2.16.0]
    properties: {moves: "[x, fill]"}
    examples: >-
      STABLEHLO_PAD(input([2, 4]), 0.5, edge_padding_low=[1, 0], edge_padding_high=[0, 2],
                    interior_padding=[0, 0]) like [3, 6]

  - op: y @ STABLEHLO_GATHER(x, indices)
    ports: {x: incoming, y: same_scale(x)}
    releases: [2.16.0]
    properties: {moves: "[x]"}
    examples: >-
      STABLEHLO_GATHER(input([4, 3]), [[2], [0]], offset_dims=[1], collapsed_slice_dims=[0],
                       start_index_map=[0], index_vector_dim=1, slice_sizes=[1, 3]) like [2, 3]
