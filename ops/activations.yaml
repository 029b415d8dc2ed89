ops:
  - op: y @ SOFTMAX(x)
    ports:
      x: incoming
      y: {a8w8: "restricted(1 / 256, -128)", a16w8: "restricted(1 / 32768, 0)"}

  - op: y @ RELU(x)
    ports: {x: incoming, y: calibrated}
    properties: {elementwise: true, fuses_as: RELU, flat_below: 0, commutes_with_scale: "[x, y]"}
