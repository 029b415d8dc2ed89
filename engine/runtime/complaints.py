"""LiteRT's complaints, reworded where they give advice that a user of qrewrite cannot follow."""

import re

_SELECT_OPERATOR = re.compile(r"Select TensorFlow op.*Node number \d+ \((Flex\w+)\)")


def reworded(complaint: str) -> str:
    if found := _SELECT_OPERATOR.search(complaint):
        return (
            f"{found[1]} is a Select TensorFlow operator, which the installed LiteRT lacks. "
            "The recipes dynamic, weight-only, int4 and float16 work without --data. For int8, "
            "replace the operator by a rule, or end the model before it with --cut-at"
        )
    return complaint
