# docs/accuracy.md says what each of these settings switches on.
version: 2

recipes:
  - recipe: int8
    about: int8 weights and activations, with the accuracy rules
    needs_ranges: true
    settings:
      precision: a8w8
      fold_constants: true
      tidy: true
      fast_path: true
      fuse: true
      saturate: true
      share_ranges: true
      widen: true
      widen_outputs: true
      keep_mix: true
      headroom: 2
    judged_with: &judging {judging: true, output_type: none}
    trials:
      # Wide operators are slower, so they stay only if they gain 1.5 dB.
      - {set: {widen: false}, gain: -1.5}
      - {set: {equalize: 0.5}}
      # Widening may pay off only with smoothing, which needs both settings.
      - {set: {widen: true, equalize: 0.5}, when: not widen, gain: 1.5}
      - &rounding {set: {round_weights: 0.01, correct_bias: true}}
      - {set: {clip: 8}}
      - {set: {clip: 1}}
      - {set: {clip: 0.125}, when: clip == 1}
      # Clipping lowers the activations' error, which may have hidden the gain from rounding.
      - *rounding
      - &bias {set: {correct_bias: true}}
      # Last, try plain ranges from minimum to maximum, so that the result never scores below them.
      - set:
          fuse: false
          share_ranges: false
          widen: false
          equalize: false
          round_weights: false
          correct_bias: false
          clip: false

  - recipe: int16x8
    about: int16 activations and int8 weights
    needs_ranges: true
    settings:
      {precision: a16w8, fold_constants: true, tidy: true, fuse: true, saturate: true,
       widen_outputs: true, headroom: 2}
    judged_with: *judging
    trials: [*rounding, *bias]
