# policy.yaml
extends: builtin
rules:
  - rule: keep_head_float
    phase: select
    match: FULLY_CONNECTED(x, w, _?, **_)
    when: root.name ~ "^logits"
    check:
      - {that: w.size < 100000, warn: "{w.size} float weights make the model large"}
    set: {root.precision: float}
    because: the head is sensitive
