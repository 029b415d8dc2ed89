# Embedding tables.

rules:
  # Rows differ widely in size, and only the kernel with a float result reads a scale for each.
  # The few rows that are looked up are then quantized by their own range.
  - rule: scale_table_by_row
    phase: prepare
    enabled: allow_float and per_channel and reads_row_scales()
    match: y @ EMBEDDING_LOOKUP(_, w @ const)
    when: all_float(w, y) and root.precision.activation != float32 and supports(root, afw8)
    set: {root.precision: afw8}
    because: a scale for each row of its table needs a float result
