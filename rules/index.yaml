# The built-in rule set: every file in this folder, on top of what is known about operators.
version: 1
extends: ../ops
