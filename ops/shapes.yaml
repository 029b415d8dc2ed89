ops:
  - op: y @ RESHAPE(x, shape?)
    ports: {x: incoming, y: same_scale(x)}
    properties:
      moves: "[x]"
      commutes_with_scale: "[x, y] if x.shape[-1] == y.shape[-1] else []"

  - op: y @ CONCATENATION(*xs)
    ports: {y: calibrated, xs: same_scale(y)}
    properties: {moves: xs}

  - op: (*ys) @ SPLIT(axis, x)
    ports: {x: incoming, ys: same_scale(x)}
    properties: {moves: "[x]"}
