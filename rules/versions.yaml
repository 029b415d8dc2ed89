rules:
  # An old runtime refuses a version that it does not know, rather than misread the operator.
  - rule: raise_version
    phase: finish
    match: $op(*_, **_)
    when: root.least_version != none and root.least_version > root.version
    set: {root.version: root.least_version}
    examples:
      - TANH(input([4]))
      - {graph: "TANH(input([4]))", settings: {precision: float}, fires: false}
