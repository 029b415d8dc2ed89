# What float16 can hold. The rules in this folder keep a float32 model within it.
version: 2

settings:
  computes_in_float16:
    type: flag
    default: false
    scope: run
    about: >-
      The device rounds every float result to float16. Rescales what would overflow or vanish
      there, and warns of the rest.
