"""The child's side of asking one kernel what it makes of its operands."""

from typing import Any

import numpy as np

from ...numerics.format import Array
from .sweep import Tick


def prepared_results(tick: Tick, content: bytes) -> list[tuple[tuple[int, ...], str]]:
    """The shape and type of each output, as they stand before anything has run."""
    details = _allocated(content).get_output_details()
    return [(tuple(each["shape"].tolist()), each["dtype"].__name__) for each in details]


def computed_results(tick: Tick, content: bytes) -> list[Array]:
    """The outputs of a model that has no inputs."""
    interpreter = _allocated(content)
    interpreter.invoke()
    return [
        interpreter.get_tensor(each["index"])
        if each["shape"].all()
        else np.empty(each["shape"], each["dtype"])
        for each in interpreter.get_output_details()
    ]


def _allocated(content: bytes) -> Any:
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=plain)
    interpreter.allocate_tensors()
    return interpreter
