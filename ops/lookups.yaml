# Operators that copy rows out of a table.

settings:
  row_scales: true  # The target's EMBEDDING_LOOKUP reads a scale for each row, not just the first.

functions:
  # An integer result is a copy of the table's bytes, so the two share one format.
  table(t, p):
    - {when: p.activation != float32, value: "incoming(t, p)"}
    - value: per_axis(t, p, 0 if reads_row_scales() else none)
  looked_up(t, p, f): none if p.activation == float32 else f
  reads_row_scales(): row_scales and (runtime == none or runtime >= [2, 18, 0])

ops:
  - op: y @ EMBEDDING_LOOKUP(ids, w)
    precisions: [a8w8, a16w8, afw8]
    ports: {w: table, y: looked_up(w)}
    version: 5 if w.dtype == int2 else 4 if w.dtype == int4
      or (w.format != none and w.format.axis != none) else 1
    releases: [1.13.0, 1.14.0, 1.14.0, 2.18.0, 2.21.0]
    properties: {moves: "[w]"}
