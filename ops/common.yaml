# What the entries of several families share.

settings:
  micro_kernels: false  # Choose formats that TFLite Micro's stricter kernels get right.
  allow_float: true
  avoid_float: false

properties:
  # The first release that runs it, where its kernel came with no new operator version.
  since: []

functions:
  # Whether a float kernel is a better choice than an integer one that is less exact.
  prefers_float(): allow_float and not avoid_float

  # An operator's version in int8 and in int16.
  by_type(t, narrow, wide=none): wide if t.dtype == int16 else narrow if t.dtype == int8 else none
  from_release(t, narrow, wide): by_type(t, narrow, wide) or []
  broadcasts_above(rank, a, b): a.shape != b.shape and max(a.rank, b.rank) > rank

  # For `commutes_with_scale`: the tensors, if their last axes are of one size.
  channelwise(tensors):
    tensors if min(tensors.rank) > 0 and len(unique([t.shape[-1] for t in tensors])) == 1 else []
  spares_last_axis(x, axes): x.rank > 0 and axes.const and all(axes % x.rank != x.rank - 1)

  # Kernels add up in 32 bits.
  can_sum(count, f): count * absmax(f.range) / f.scale <= 2 ** 31

  range_of(t):
    - {when: t.range != none, value: t.range}
    - skip: "{t} has no range; calibrate with data that reaches it"
  hull(tensors):
    range(min([range_of(t).min for t in tensors]), max([range_of(t).max for t in tensors]))
  holds(f, range): f.range.min - f.scale <= range.min and range.max <= f.range.max + f.scale

  # Roles. See roles.yaml for the common ones.
  over(t, p, range): spread(range, p.activation)
  # For kernels that multiply by the ratio of two scales in 32 bits.
  rescaled(t, p, fx): calibrated_above(t, p, fx.scale / 2 ** 14)
  incoming_above(t, p, least): no_finer_than(incoming(t, p), least)

  # For kernels that write the integer 0 where they mean the real 0.
  centred(t, p):
    - {let: {f: "incoming(t, p)"}, when: f.zero == 0, value: f}
    - value: symmetric(range_of(t), p.activation)
