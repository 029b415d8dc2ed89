ops:
  - op: y @ ADD(a, b)
    commutative: true
    # The kernel aborts once 2 * max(a, b) / y reaches 2^20 in int8, or 2^15 in int16.
    ports:
      a: incoming
      b: incoming
      y:
        a8w8: calibrated_above(max(a.scale, b.scale) / 2 ** 18)
        a16w8: calibrated_above(max(a.scale, b.scale) / 2 ** 13)
    options: {pot_scale_int16: precision != a16w8}
    version: 3 if y.dtype == int16 else 2 if y.dtype == int8 else none
    releases: [1.5.0, 1.14.0, 2.4.0, 2.6.0, 2.13.0, 2.23.0]
    properties:
      elementwise: true
      fuses_activation: true
      commutes_with_scale: "[a, b, y]"

  - op: y @ MUL(a, b)
    commutative: true
    ports: {a: incoming, b: incoming, y: calibrated}
    properties: {elementwise: true, fuses_activation: true}
