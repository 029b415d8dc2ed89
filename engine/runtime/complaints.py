"""LiteRT's complaints, reworded where they give advice that a user of qrewrite cannot follow."""

import re

_SELECT_OPERATOR = re.compile(r"Select TensorFlow op.*Node number \d+ \((Flex\w+)\)")
_CUSTOM_OPERATOR = re.compile(r"unresolved custom op: (\S+?)\.? See instructions")
_COMPILERS = {"edgetpu-custom-op": "the Edge TPU's compiler", "ethos-u": "Vela"}


def reworded(complaint: str) -> str:
    if found := _SELECT_OPERATOR.search(complaint):
        return (
            f"{found[1]} is a Select TensorFlow operator, which the installed LiteRT lacks. "
            "The recipes dynamic, weight-only, int4 and float16 work without --data. For int8, "
            "replace the operator by a rule, or end the model before it with --cut-at"
        )
    if found := _CUSTOM_OPERATOR.search(complaint):
        advice = (
            f"It is what {_COMPILERS[found[1]]} made of the layers, so use the file from before"
            if found[1] in _COMPILERS
            else "To run it here, replace it by a rule, or end the model before it with --cut-at"
        )
        return f"{found[1]} is a custom operator for which this runtime has no kernel. {advice}"
    return complaint
