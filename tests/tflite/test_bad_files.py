"""Each damaged or foreign file gets one ModelError that names the cause."""

import gzip
import io
import random
import zipfile

import flatbuffers
import numpy as np
import pytest

from qrewrite.errors import ModelError
from qrewrite.ir.text import render
from qrewrite.tflite import faults
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import flat
from support.flat import schema

pytestmark = pytest.mark.filterwarnings("error")

GOOD = flat.pack(flat.dense())


def zipped(name, content=b"{}", prefix=b"", method=zipfile.ZIP_STORED):
    file = io.BytesIO(prefix)
    with zipfile.ZipFile(file, "a", method) as archive:
        archive.writestr(zipfile.ZipInfo(name), content, method)
    return file.getvalue()


FOREIGN = {
    "is empty": b"",
    "only 5 bytes": GOOD[:5],
    "git lfs pull": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n",
    "an ONNX model": b"\x08\x07\x12\x07pytorch\x1a\x032.1",
    "a TensorFlow saved model": b"\x08\x01\x12\xf0\x9a\x01\x0a\x10",
    "a Keras HDF5 model": b"\x89HDF\r\n\x1a\n\0\0",
    "a Keras model": zipped("metadata.json"),
    "a PyTorch checkpoint": zipped("archive/data.pkl"),
    "a NumPy archive": zipped("x.npy"),
    "a GGUF model": b"GGUF\3\0\0\0\0\0",
    "a safetensors file": (2).to_bytes(8, "little") + b'{"w":{}}',
    "Unpack it": gzip.compress(GOOD),
    "the .tflite file inside": b"\0\0" + zipped("face.tflite", GOOD),
    "a web page": b"\n\n<!DOCTYPE html>",
    "TFL3 identifier": b"some other text",
}


@pytest.mark.parametrize("cause", FOREIGN)
def test_a_foreign_file_is_named(tmp_path, cause):
    path = tmp_path / "model.tflite"
    path.write_bytes(FOREIGN[cause])
    with pytest.raises(ModelError) as caught:
        read(path)
    assert str(caught.value).startswith(str(path))
    assert cause in str(caught.value).removeprefix(str(path))


def test_paths_that_are_not_files(tmp_path):
    with pytest.raises(ModelError, match="does not exist"):
        read(tmp_path / "missing.tflite")
    with pytest.raises(ModelError, match="is a folder"):
        read(tmp_path)
    (tmp_path / "saved_model.pb").touch()
    with pytest.raises(ModelError, match=r"saved model folder.*TFLiteConverter"):
        read(tmp_path)


@pytest.mark.parametrize("force_offsets", [False, True])
def test_a_file_cut_at_any_point(force_offsets):
    content = to_bytes(read(GOOD), force_offsets)
    for size in range(8, len(content)):
        with pytest.raises(ModelError, match="cut short"):
            read(content[:size])


def test_a_file_cut_inside_its_attachments():
    content = zipped("labels.txt", b"cat\ndog\n", to_bytes(read(GOOD)))
    for size in range(content.index(b"PK\3\4") + 4, len(content)):
        with pytest.raises(ModelError, match="cut short"):
            read(content[:size])


def test_flipped_bytes_are_refused_or_harmless():
    rng, refused = random.Random(0), 0
    content = zipped("labels.txt", b"cat\ndog\n", GOOD, zipfile.ZIP_DEFLATED)
    for place in range(len(content)):
        for flip in 0x80, rng.randrange(1, 256):
            damaged = bytearray(content)
            damaged[place] ^= flip
            try:
                model = read(bytes(damaged))
            except ModelError:
                refused += 1
            else:
                assert render(read(to_bytes(model))) == render(model)
    assert refused > len(content) / 2


def blockwise(**fields):
    details = schema.BlockwiseQuantizationT(**{"zeroPoints": -1, "blockSize": 4} | fields)
    return schema.QuantizationParametersT(detailsType=2, details=details)


def scales(scale, zero):
    return schema.QuantizationParametersT(scale=scale, zeroPoint=zero)


@pytest.mark.parametrize(
    "part, changes, cause",
    [
        ("model", {"version": 4}, "schema version is 4"),
        ("model", {"subgraphs": []}, "no subgraph"),
        ("code", {"builtinCode": 999}, "unknown builtin operator 999.*upgrade"),
        ("graph", {"outputs": [4]}, "tensor 4, but has only 4"),
        ("graph", {"inputs": [0, 3]}, "not the only producer"),
        ("operator", {"inputs": [0, -2]}, "tensor -2"),
        ("operator", {"inputs": [3, 1, 2]}, "cycle"),
        ("operator", {"outputs": [3, 1]}, "writes to the constant"),
        ("operator", {"opcodeIndex": 1}, "operator code 1"),
        ("operator", {"builtinOptionsType": 250}, "unknown type 250"),
        ("options", {"fusedActivationFunction": 77}, "unknown value 77"),
        ("signature", {"subgraphIndex": 1}, "subgraph 1"),
        ("signature", {"inputs": [schema.TensorMapT("in", 1)]}, "not among the inputs"),
        ("x", {"shape": [1 << 20, 1 << 20]}, "over 64 GiB"),
        ("x", {"shape": [0, 1 << 30, 1 << 30, 1 << 30]}, "over 64 GiB"),
        ("x", {"shape": [1 << 30] * 3, "type": 5}, "over 64 GiB"),
        ("x", {"shape": [1] * 33}, "over 32 dimensions"),
        ("x", {"shape": [-1, 8]}, "negative shape"),
        ("x", {"type": 99}, "unknown type 99"),
        ("x", {"type": 9, "quantization": scales([1], [300])}, "zero point 300"),
        ("x", {"type": 9, "quantization": scales([np.nan], [0])}, "scale nan"),
        ("x", {"type": 9, "quantization": scales([1], None)}, "1 scales and 0 zero points"),
        ("w", {"shape": [4, 9]}, "128 bytes where its shape needs 144"),
        ("w", {"shape": [-4, -8]}, "negative"),
        ("w", {"buffer": 9}, "buffer 9"),
        ("w", {"type": 5}, "string count"),
        ("w", {"isVariable": True}, "variable"),
        ("w", {"externalBuffer": 1}, "external buffer"),
        ("w", {"sparsity": schema.SparsityParametersT([0])}, "sparse levels"),
        ("w", {"shape": [1 << 15] * 2, "sparsity": schema.SparsityParametersT([0])}, "expand"),
        ("w", {"type": 17, "quantization": blockwise(scales=9)}, "tensor 9"),
        ("w", {"type": 17, "quantization": blockwise(scales=2)}, "float32 block scales"),
        ("w", {"type": 17, "quantization": blockwise(zeroPoints=2)}, "zero points"),
    ],
)
def test_a_wrong_field(part, changes, cause):
    model = flat.dense()
    graph = model.subgraphs[0]
    parts = {
        "model": model,
        "code": model.operatorCodes[0],
        "signature": model.signatureDefs[0],
        "graph": graph,
        "operator": graph.operators[0],
        "options": graph.operators[0].builtinOptions,
        "x": graph.tensors[0],
        "w": graph.tensors[1],
    }
    vars(parts[part]).update(changes)
    with pytest.raises(ModelError, match=cause):
        read(flat.pack(model))


@pytest.mark.parametrize("callee, cause", [(0, "calls itself"), (5, "subgraph 5")])
def test_a_bad_call(callee, cause):
    options = flat.options("CallOnceOptions", initSubgraphIndex=callee)
    with pytest.raises(ModelError, match=cause):
        read(flat.pack(flat.single("CALL_ONCE", [flat.tensor("y", [1])], **options)))


def test_a_field_newer_than_the_bindings():
    class Newer(schema.FullyConnectedOptionsT):
        def Pack(self, builder):  # noqa: N802
            builder.StartObject(40)
            builder.PrependInt32Slot(39, 1, 0)
            return builder.EndObject()

    model = flat.dense()
    model.subgraphs[0].operators[0].builtinOptions = Newer()
    with pytest.raises(ModelError, match=r"FullyConnectedOptions table has an unknown.*upgrade"):
        read(flat.pack(model))


def test_tables_shared_to_multiply_the_work():
    """A thousand subgraphs of a thousand tensors, in 8 KB."""
    builder = flatbuffers.Builder()

    def table(name, field=None, member=None):
        if member:
            builder.StartVector(4, 1000, 4)
            for _ in range(1000):
                builder.PrependUOffsetTRelative(member)
            vector = builder.EndVector()
        getattr(schema, f"{name}Start")(builder)
        if member:
            getattr(schema, f"{name}Add{field}")(builder, vector)
        return builder.EndObject()

    root = table("Model", "Subgraphs", table("SubGraph", "Tensors", table("Tensor")))
    builder.Finish(root, b"TFL3")
    with pytest.raises(ModelError, match="refer to each other so often"):
        read(bytes(builder.Output()))


def test_a_buffer_shared_to_multiply_the_work():
    tensors = [flat.tensor("c", [size], "uint8", buffer=1) for size in range(99_900, 100_000)]
    model = flat.single("ADD_N", tensors, {0: np.zeros(100_000, np.uint8)})
    with pytest.raises(ModelError, match="refer to each other so often"):
        read(flat.pack(model))


@pytest.mark.parametrize(
    "limit, cause",
    [
        ("MAX_LIST_LENGTH", "lists over 3 Tensor"),
        ("MAX_TABLES", "over 3 tables"),
        ("MAX_INDICES", "over 3 operands"),
        ("MAX_ATTACHED_BYTES", "attached files exceed"),
    ],
)
def test_limits(monkeypatch, limit, cause):
    monkeypatch.setattr(faults, limit, 3)
    with pytest.raises(ModelError, match=cause):
        read(zipped("labels.txt", b"cat\ndog\n", GOOD))
