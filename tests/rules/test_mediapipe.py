import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from support.applying import applied
from support.examples import example, runner


def upsampling(batch, padding, kernel, strides, size):
    return example(
        f"""CUSTOM(input([{batch}, 3, 4, 2]), random([3, {kernel}, {kernel}, 2]), random([3]),
                   custom_code="Convolution2DTransposeBias",
                   custom_options=pack_fields([{padding}, *{strides}], [int32, int32, int32]))
            like [1, *{size}, 3]"""
    ).content


def run(content, values, resolver):
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.resize_tensor_input(interpreter.get_input_details()[0]["index"], values.shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], values)
    interpreter.invoke()
    return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])


@pytest.mark.parametrize(
    "case",
    [(1, 1, 3, [2, 2], [5, 8]), (-1, 1, 4, [3, 2], [6, 12]), (-1, 2, 3, [1, 2], [7, 6])],
)
def test_the_plain_kernels_give_what_xnnpack_gave(case):
    original = upsampling(*case)
    result = applied(runner(), original, recipe="simplify").model
    values = np.random.default_rng(0).random((1 if case[0] == 1 else 3, 3, 4, 2), np.float32)
    wanted = [run(original, each[None], OpResolverType.AUTO)[0] for each in values]
    found = run(result, values, OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    np.testing.assert_allclose(found, wanted, atol=1e-5)
