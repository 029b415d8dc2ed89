# Operators that draw random numbers. Each run gives others, so none is shared or folded.

version: 2

ops:
  - op: y @ RANDOM_UNIFORM(shape)
    quantizable: false
    reason: &no_kernel the runtime has no integer kernel for it
    stateful: true
    releases: [2.8.0]

  - op: y @ RANDOM_STANDARD_NORMAL(shape)
    quantizable: false
    reason: *no_kernel
    stateful: true
    releases: [2.8.0]

  - op: y @ MULTINOMIAL(logits, count)
    quantizable: false
    reason: *no_kernel
    stateful: true
    releases: [2.8.0]
