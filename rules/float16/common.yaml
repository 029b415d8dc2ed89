# What float16 can hold. The rules in this folder keep a float32 model within it.
version: 2
export: [largest_half, least_half]

settings:
  computes_in_float16:
    type: flag
    default: false
    scope: run
    about: >-
      The device rounds every float result to float16. Rescales what would overflow or vanish
      there, and warns of the rest.

functions:
  largest_half(): 65504
  # Smaller numbers lose digits, and many GPUs flush them to zero.
  least_half(): 2.0 ** -14
