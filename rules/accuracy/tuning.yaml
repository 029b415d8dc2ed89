# `qrewrite tune` fills these lists. They act after equalization, and go by the names that operators
# have then, so that the search need not calibrate again for each mix that it tries.

settings:
  tuned_float: []
  tuned_int16: []

rules:
  - rule: tune_to_float
    phase: round
    priority: 101
    enabled: tuned_float != []
    match: $op(*_, **_)
    when: root.name in tuned_float
    set: {root.precision: float}
    because: tuning found it too lossy in integers
    examples:
      - let: &head {head: "TANH(input([4]))"}
        graph: ABS(head)
        settings: {tuned_float: ['"head"']}
      - {let: *head, graph: head, settings: {tuned_float: ['"tail"']}, fires: false}

  - rule: tune_to_int16
    phase: round
    priority: 100
    enabled: tuned_int16 != []
    match: $op(*_, **_)
    when: root.name in tuned_int16 and precision == a8w8 and supports(root, a16w8)
    set: {root.precision: a16w8}
    because: tuning found it too lossy in int8
    examples:
      - {let: *head, graph: ABS(head), settings: {tuned_int16: ['"head"']}}
      - {let: *head, graph: head, settings: {tuned_int16: ['"tail"']}, fires: false}
