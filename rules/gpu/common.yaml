# What the rewrites for the GPU share. docs/gpu.md lists them.

version: 2
export: [in_shape, is_static]

functions:
  # Its shape can be spelt out, and it has no scales for a new operator to lose.
  is_static(t): not t.is_dynamic and t.size > 0 and t.format == none

  in_shape(t, shape):
    - {when: t.shape == shape, value: t}
    - {when: t.const and t.format == none, value: "reshape(t, shape)"}
    - value: RESHAPE(t, astype(shape, int32)) like shape as (t.format or t.dtype)
