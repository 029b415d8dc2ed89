# --only and --skip. They outrank a user's own `select` rules.

settings:
  only: []
  skip: []

rules:
  - rule: skip_by_name
    phase: select
    priority: 1001
    enabled: skip != []
    optional: true
    match: $op(*_, **_)
    when: glob(root.name, skip)
    set: {root.precision: float}
    because: --skip names it
    examples:
      - {let: &head {head: "TANH(input([4]))"}, graph: head, settings: {skip: '["he*"]'}}
      - {let: *head, graph: head, settings: {skip: '["tail"]'}, fires: false}

  - rule: skip_all_others
    phase: select
    priority: 1000
    enabled: only != []
    optional: true
    match: $op(*_, **_)
    when: not glob(root.name, only)
    set: {root.precision: float}
    because: --only does not name it
    examples:
      - {let: *head, graph: ABS(head), settings: {only: '["head"]'}}
      - {let: *head, graph: head, settings: {only: '["*"]'}, fires: false}
