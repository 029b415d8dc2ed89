# Operators that copy rows out of a table.

version: 2
export: [reads_row_scales]

functions:
  # An integer result is a copy of the table's bytes, so the two share one format.
  table(t, p):
    - {when: p.activation != float32, value: "incoming(t, p)"}
    - value: weights(t, p, 0 if reads_row_scales() else none)
  looked_up(t, p, f): none if p.activation == float32 else f

  # TFLite Micro, and LiteRT before 2.18, use the first scale for every row.
  reads_row_scales(): not micro_kernels and runs_on([2, 18, 0])

  obstacle_to_int4_table(w):
    - {when: "not runs_on([2, 18, 0])", value: '"an int4 table needs runtime 2.18"'}
    - {when: "w.size // w.shape[0] % 2 != 0", value: '"int4 rows of odd length are misread"'}
    - {when: block() != none and w.rank != 2, value: '"only a table of two axes can have blocks"'}
    - value: obstacle_to_blocks(w)

ops:
  - op: y @ EMBEDDING_LOOKUP(ids, w)
    precisions: [a8w8, a16w8, afw8, afw4, afw2]
    ports: {w: table, y: looked_up(w)}
    # Blocks have no version of their own. Every release that has version 5 reads them.
    version:
      - {when: w.format == none, value: none}
      - {when: w.dtype == int2 or w.format.block != none, value: 5}
      - {when: w.dtype == int4 or w.format.axis != none, value: 4}
    releases: [1.13.0, 1.14.0, 1.14.0, 2.18.0, 2.21.0]
    properties:
      moves: "[w]"
      weighted: true
      int2_obstacle:
        - when: w.size // w.shape[0] % 4 != 0
          value: '"int2 rows that do not fill whole bytes are misread"'
        - value: obstacle_to_int2()
      int4_obstacle: obstacle_to_int4_table(w)
      since: from_release(y, none, [2, 21, 0])
      looks_up_rows: true
    examples:
      - graph: EMBEDDING_LOOKUP(input([6], 0, 7, int32), random([8, 64]))
        settings: {allow_float: false}
      - name: computed
        graph: EMBEDDING_LOOKUP([2, 0], input([4, 2, 3]))
        precisions: [a8w8, a16w8]
      - name: old_runtime
        graph: EMBEDDING_LOOKUP(input([6], 0, 7, int32), random([8, 5]))
        settings: {precision: afw8, runtime: [2, 13, 0]}

  # A key that is missing gives a row of integer zeros.
  - op: (y, hits) @ HASHTABLE_LOOKUP(wanted, keys, x)
    ports: {x: centred, y: same_scale(x)}
    releases: [1.5.0]
    examples: HASHTABLE_LOOKUP([7, 3, 1], [1, 5, 7], input([3, 4], -1, 3)) as [float32, uint8]
