# Names that version 1 files may use, and that the built-in rules do without.

version: 2

renamed:
  refuse_unknown_port_type: []  # The declarations of `input_type` and `output_type` list the types.
