# The rules are in rules/simplify/.

version: 2

settings:
  tidy:
    type: flag
    default: false
    scope: run
    about: Make those simplifications that also help a quantized model.
  simplify:
    type: flag
    default: false
    scope: run
    about: Make the further simplifications that suit a model which stays float.

recipes:
  - recipe: simplify
    about: the same function in fewer operators, still in float
    settings:
      {precision: float, fold_constants: true, fuse: true, tidy: true, simplify: true,
       keep_storage: true}
