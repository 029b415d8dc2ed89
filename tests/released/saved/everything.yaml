version: 1
extends: builtin
disable: [clip_tails, lower.FULLY_CONNECTED.a16w8, TANH]
defaults: {recipe: house, target: board}

settings:
  spared: '["probabilities"]'
  slack: 1
  headroom: 4

marks:
  loosened: false

properties:
  cheap: false

precisions:
  house8: {activation: int8, weight: int8, bias: int32}

functions:
  # In place of two of the built-in ones: a role, and a helper of the accuracy rules.
  restricted(t, p, scale, zero): format(p.activation, scale, zero)
  is_roundable(op): is_integer(op) and is_adjustable(op) and op.rows != none and op.name != "conv1"
  loose(t, by=2):
    - {when: t.range == none, skip: "{t} has no range"}
    - let: {r: t.range}
      value: range(by * r.min, by * r.max)

ops:
  - op: y @ SOFTMAX(x)
    precisions: a8w8
    ports: {x: incoming, y: "restricted(1 / 256, -128)"}
    version: by_type(x, 2, 3)
    releases: [1.5.0, 1.14.0, 2.3.0]
    properties: {cheap: true}

rules:
  # In place of the built-in rule of this name.
  - rule: skip_by_name
    phase: select
    priority: 1001
    enabled: skip != []
    optional: true
    match: $op(*_, **_)
    when: glob(root.name, skip)
    set: {root.precision: float}
    because: the house skips it

  - rule: spare_cheap_operators
    phase: select
    priority: 5
    enabled: spared != [] and allow_float
    match: cheap(x=x)
    when: root.name in spared and root.reason == none and not root.elementwise
    set: {root.precision: float}
    because: it is cheap

  - rule: one_scale_for_first_layer
    phase: select
    match: layer(x=x, w=w @ const)
    when: x.is_input and root.output_axis == 0 and slice(w.shape, 1, 3) == [3, 3]
    set: {root.per_channel: false}

  - rule: loosen_second_layer
    phase: ranges
    enabled: slack > 1 and precision.activation != float32
    match: y @ CONV_2D(x, w, b?, fused_activation_function=RELU, **_)
    when:
      - y.name == "conv2" and is_integer(root) and is_free(y) and not y.loosened
      - y.grid == none and y.delicate == 0 and not y.widened and not y.clipped and not y.steers
      - root.fuses_activation and root.flat_below == none and activation_of(root) == RELU
    observe: {seen: channels(y)}
    check:
      - {that: max(seen.max) < 0, warn: "loosened {y.name}"}
    let: {wider_range: "loose(y, by=slack)"}
    set: {y.range: wider_range, y.loosened: true}

recipes:
  - recipe: house
    about: int8 as the house likes it
    needs_ranges: true
    settings: {precision: a8w8, fuse: true, saturate: true, slack: 2}
    judged_with: {judging: true, output_type: none}
    trials:
      - {set: {round_weights: 0.01, correct_bias: true}, gain: -100}
      - {set: {equalize: 0.5}, when: round_weights, gain: 100}

targets:
  - target: board
    about: A DSP with kernels for small networks
    verify: [cpu]
    settings: {bias_type: int32}
    supports:
      a8w8: [CONV_2D, FULLY_CONNECTED, SOFTMAX]
    check:
      CONV_2D:
        - {that: "w.shape[0] <= 24", skip: the DSP takes up to 24 filters}
