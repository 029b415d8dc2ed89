settings:
  compat: false  # Take the detours of the C++ quantizer, so that every integer matches.

recipes:
  - recipe: compat
    about: "the C++ quantizer's choices: plain min and max, no accuracy rules"
    needs_ranges: true
    settings: {precision: a8w8, compat: true}
