recipes:
  - recipe: dynamic
    about: int8 weights; activations are quantized as the model runs
    default: true
    settings: {precision: afw8}
