# recipe.yaml
extends: builtin
recipes:
  - recipe: per-tensor
    needs_ranges: true
    settings: {precision: a8w8, per_channel: false}
    trials:
      - {set: {equalize: 0.5}}
      - {set: {equalize: 0.25}, when: equalize, gain: 1}
