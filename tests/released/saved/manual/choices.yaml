# choices.yaml
extends: builtin
rules:
  - rule: keep_softmax_float
    phase: select
    match: SOFTMAX(*_, **_)
    set: {root.precision: float}

  - rule: widen_first_convolutions
    phase: select
    match: CONV_2D(*_, **_)
    when: root.name ~ "^conv[12]"
    set: {root.precision: a16w8}
