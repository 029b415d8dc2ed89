# Trials are scored on a few samples, and a classifier is sure of most of them. Its probabilities
# then hide nearly all error, and chance decides the score. The logits show it on every sample.

settings:
  judging: false  # True for the copies that are scored, and never for the model that is written.
enabled: judging

functions:
  # The operand of the squashing operator that `t` comes from, or none.
  unsquashed(t):
    - {when: "t.op.kind in [SOFTMAX, LOGISTIC]", value: t.op.x}
    - {match: "t @ RESHAPE|SQUEEZE(x, *_, **_)", value: unsquashed(x)}
    - value: none

rules:
  - rule: judge_by_logits
    phase: ranges
    priority: -1
    match: OUTPUT(y, **port)
    let:
      x: unsquashed(y)
      floored: MAXIMUM(x, max(x.useful[0], -1e30) if x.useful != none else -1e30)
    when: is_free(x) and y.size <= 2048
    set: {floored.op.precision: float}
    replace: OUTPUT(floored, **port)
    examples:
      - graph: SOFTMAX(ADD(input([2, 4], -3, 3), random([4])), beta=1.0)
        settings: {judging: true}
        runs: false
      - {graph: "TANH(input([2, 4]))", settings: {judging: true}, fires: false}
