# Names that only version 1 rule files use.
version: 2

marks:
  delicate:
    type: integer
    default: 0
    about: For version 1 files, 1 stands for `magnified` and 2 for `feeds_logarithm` as well.

functions:
  # New values for the tensors' `delicate`.
  raised(tensors, level): "[max(t.delicate, level) for t in tensors]"

rules:
  # A version 1 rule may set `delicate` or read it, so the marks are kept in step both ways.
  - rule: mirror_delicate_mark
    phase: widen
    enabled: widen
    match: $op(*operands, **_)
    let: {noted: "[t for t in flatten([operands, root.outputs]) if t.magnified or t.delicate > 0]"}
    when: noted != []
    set:
      noted.delicate: "[2 if t.feeds_logarithm else t.delicate or 1 for t in noted]"
      noted.feeds_logarithm: "[t.feeds_logarithm or t.delicate == 2 for t in noted]"
      noted.magnified: true
    examples:
      - {graph: "LOG(ABS(input([4], 0.1, 1)))", settings: {widen: true}}
      - {graph: "ABS(input([4]))", settings: {widen: true}, fires: false}
