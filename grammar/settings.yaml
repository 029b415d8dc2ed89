# The settings that every rule set has, because the engine itself reads them.
version: 2
settings:
  precision:
    type: precision
    default: float
    scope: operator
    about: The types in which an operator computes and stores its weights, such as a8w8.
  reason:
    type: text or none
    default: none
    scope: internal
    about: The words in which the summary explains an operator's precision.
