# head.yaml
extends: builtin
rules:
  - rule: give_head_more_bits
    phase: select
    match: FULLY_CONNECTED(*_, **_)
    when: root.name ~ "^logits"
    set: {root.weight_bits: 8}
