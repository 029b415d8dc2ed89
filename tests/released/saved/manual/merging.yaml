# merging.yaml
rules:
  - rule: share_magnitude
    phase: prepare
    match: [first @ ABS(x), second @ ABS(NEG(x))]
    replace: {second: first}
