rules:
  # A value that is computed in the variable's format is not rounded again on its way in. That
  # matters for state, which goes round once for every run.
  - rule: share_variable_range
    phase: ranges
    priority: 100
    enabled: precision.activation != float32
    match: stored()
    when: all_float(root.stored) and is_traceable()
    let:
      measured: "[t for t in accesses().stored if t.range != none]"
      computed: "[t for t in accesses().stored if not t.const]"
    set: {computed.range: measured and hull(measured) or none}
    examples:
      - let:
          handle: VAR_HANDLE(shared_name="last") as resource
          first: ASSIGN_VARIABLE(handle, input([2, 8], 0, 4))
          second: ASSIGN_VARIABLE(handle, TANH(input([2, 8])))
        graph: READ_VARIABLE(handle) like [2, 8]
      - let:
          handle: VAR_HANDLE(shared_name="count") as resource
          first: ASSIGN_VARIABLE(handle, input([1], dtype=int32))
        graph: READ_VARIABLE(handle) like [1] as int32
        fires: false
