recipes:
  - recipe: int8
    about: int8 weights and activations, with the accuracy rules
    needs_ranges: true
    default: true
    settings: {precision: a8w8, fuse: true, saturate: true, share_ranges: true}

  - recipe: int16x8
    about: int16 activations and int8 weights
    needs_ranges: true
    settings: {precision: a16w8}
