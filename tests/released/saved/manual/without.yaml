# without.yaml
extends: builtin
disable: SOFTMAX
