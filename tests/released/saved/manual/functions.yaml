# functions.yaml
functions:
  is_wide(t, least=64): t.shape[-1] >= least
  unsigned(t):
    - {match: t @ NEG(x), value: unsigned(x)}
    - {when: t.dtype != float32, skip: "{t} is not float"}
    - value: t
