# keep.yaml
extends: builtin
rules:
- rule: keep_worst_layers_float
  phase: select
  priority: 100
  match: $op(*_, **_)
  when: root.name in ["conv3"]
  set:
    root.precision: float
  because: it added the most error
