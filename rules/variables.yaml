version: 2

rules:
  # Gives every read and write of a variable one range, so that a write needs no conversion. The
  # error of a conversion would build up, as state is written back on every run.
  - rule: share_variable_range
    phase: ranges
    priority: overriding
    enabled: run.precision.activation != float32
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
      - name: passed_to_subgraph
        subgraphs: [{graph: "blank([], resource)"}]
        let:
          handle: VAR_HANDLE(shared_name="last") as resource
          first: ASSIGN_VARIABLE(handle, input([4]))
          call: IF(true, handle, then_subgraph_index=1, else_subgraph_index=1, results=0)
        graph: READ_VARIABLE(handle) like [4]
        runs: false
        fires: false
