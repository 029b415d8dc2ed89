# From `qrewrite tune --min-sqnr 42`. With the same model and data,
# `qrewrite apply THIS_FILE MODEL --data DATA` writes the same bytes.
version: 1
extends: builtin
defaults:
  recipe: int8
  target: litert
settings:
  # What the recipe's trials settled on.
  widen: true
  equalize: false
  round_weights: 0.01
  correct_bias: true
  clip: false
  fuse: true
  share_ranges: true
  # Room for values that the samples did not reach.
  foresee: 16
  # What to widen. A pair stands for all from the one to the other.
  tuned_float:
  - '["logits", "probabilities"]'
  tuned_int16: []
