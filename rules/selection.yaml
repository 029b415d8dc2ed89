# --only and --skip. They outrank a user's own `select` rules.

settings:
  only: []
  skip: []
  allow_float: true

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

  - rule: skip_all_others
    phase: select
    priority: 1000
    enabled: only != []
    optional: true
    match: $op(*_, **_)
    when: not glob(root.name, only)
    set: {root.precision: float}
    because: --only does not name it
