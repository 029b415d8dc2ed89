ops:
  - op: y @ AVERAGE_POOL_2D(x)
    ports: {x: incoming, y: same_scale(x)}
    properties: {commutes_with_scale: "[x, y]"}
