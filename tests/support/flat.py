"""Small model files made and read with LiteRT's own bindings, independently of the engine."""

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType


def tensor(name, shape, dtype="float32", scale=None, zero=0, axis=0, **fields):
    if scale is not None:
        scale = np.atleast_1d(np.float32(scale))
        zero = np.broadcast_to(np.int64(zero), scale.shape).copy()
        fields["quantization"] = schema.QuantizationParametersT(
            scale=scale, zeroPoint=zero, quantizedDimension=axis
        )
    code = getattr(schema.TensorType, dtype.upper())
    return schema.TensorT(shape=list(shape), type=code, name=name, **fields)


def single(kind, tensors, data=None, version=1, **fields):
    """A model of one operator that makes the last tensor from the others. `data` is by index."""
    data, last = data or {}, len(tensors) - 1
    buffers = [schema.BufferT()]
    for index, values in data.items():
        tensors[index].buffer = len(buffers)
        buffers.append(schema.BufferT(data=np.frombuffer(values.tobytes(), np.uint8)))
    operator = schema.OperatorT(inputs=list(range(last)), outputs=[last], **fields)
    inputs = [index for index in range(last) if index not in data]
    graph = schema.SubGraphT(tensors=tensors, inputs=inputs, outputs=[last], operators=[operator])
    number = getattr(schema.BuiltinOperator, kind)
    code = schema.OperatorCodeT(min(number, 127), None, version, number)
    return schema.ModelT(version=3, operatorCodes=[code], subgraphs=[graph], buffers=buffers)


def dense():
    """x[1,8] -> FULLY_CONNECTED with RELU -> y[1,4], with a signature and metadata."""
    rng = np.random.default_rng(0)
    model = single(
        "FULLY_CONNECTED",
        [tensor("x", [1, 8]), tensor("w", [4, 8]), tensor("b", [4]), tensor("y", [1, 4])],
        {1: rng.standard_normal((4, 8), np.float32), 2: rng.standard_normal(4, np.float32)},
        **options("FullyConnectedOptions", fusedActivationFunction=1),
    )
    maps = [schema.TensorMapT("in", 0)], [schema.TensorMapT("out", 3)]
    model.signatureDefs = [schema.SignatureDefT(*maps, "serving_default", 0)]
    add_metadata(model, "min_runtime_version", b"1.5.0".ljust(16, b"\0"))
    return model


def options(table, **values):
    """An operator's fields for this options table."""
    union = "" if hasattr(schema.BuiltinOptions, table) else "2"
    return {
        f"builtinOptions{union}Type": getattr(getattr(schema, f"BuiltinOptions{union}"), table),
        f"builtinOptions{union}": getattr(schema, f"{table}T")(**values),
    }


def add_metadata(model, name, content):
    model.metadata = [*(model.metadata or []), schema.MetadataT(name, len(model.buffers))]
    model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))


def pack(model):
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def unpack(content):
    return schema.ModelT.InitFromPackedBuf(content)


def plain(value):
    """Unpacked tables as dictionaries and lists, which can be compared."""
    if isinstance(value, list | np.ndarray):
        return [plain(element) for element in value]
    if hasattr(value, "Pack"):
        return {name: plain(field) for name, field in vars(value).items()}
    return value


def run(content, *inputs, resolver=OpResolverType.AUTO):
    """The outputs in LiteRT. Inputs that are not given are seeded noise."""
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=resolver)
    interpreter.allocate_tensors()
    rng = np.random.default_rng(0)
    for index, detail in enumerate(interpreter.get_input_details()):
        noise = (2 * rng.random(detail["shape"])).astype(detail["dtype"])
        interpreter.set_tensor(detail["index"], inputs[index] if inputs else noise)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def run_micro(content, values):
    from tflite_micro.python.tflite_micro import runtime

    interpreter = runtime.Interpreter.from_bytes(content, arena_size=1 << 20)
    interpreter.set_input(values, 0)
    interpreter.invoke()
    return interpreter.get_output(0)
