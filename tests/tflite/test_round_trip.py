"""Reading and then writing loses nothing."""

import io
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from qrewrite.errors import ModelError
from qrewrite.ir.constant import decoded, densified
from qrewrite.ir.text import render
from qrewrite.tflite import on_disk, source, writer
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import flat
from support.examples import example
from support.flat import schema
from support.hard_cases import HARD_CASES
from support.shared import SHARED, files, needs_shared

CPU = flat.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
RUNNABLE = ["corpus/models/*.tflite", "cases/*/model.tflite"]


def rewritten(model):
    return flat.unpack(to_bytes(read(flat.pack(model))))


def assert_same_outputs(original, name):
    expected = [output.tobytes() for output in flat.run(original)]
    for force_offsets in False, True:
        content = to_bytes(read(original), force_offsets)
        assert [output.tobytes() for output in flat.run(content)] == expected, name


def assert_same_text_and_settled(model, name):
    content = to_bytes(model)
    again = read(content)
    assert render(again) == render(model), name
    assert to_bytes(again) == content == to_bytes(read(to_bytes(model, force_offsets=True))), name


@pytest.mark.parametrize("name", HARD_CASES)
def test_the_hard_cases_survive(name):
    content = flat.pack(flat.unpack(HARD_CASES[name]().content))  # As another writer lays it out.
    assert_same_outputs(content, name)
    assert_same_text_and_settled(read(content), name)


@needs_shared
@pytest.mark.parametrize("pattern", RUNNABLE)
def test_real_models_give_the_same_outputs(pattern):
    for path in files(pattern):
        assert_same_outputs(path.read_bytes(), path)


@needs_shared
@pytest.mark.parametrize("pattern", [*RUNNABLE, "corpus/calibrated/*.tflite"])
def test_real_models_keep_their_text_and_settle(pattern):
    for path in files(pattern):
        assert_same_text_and_settled(read(path), path)


def test_densifying_gives_what_the_runtime_does():
    built = example("DENSIFY(sparse(random([4, 6]) * [1, 0, 0, 1, 0, 1])) like [4, 6]")
    [node] = built.model.graphs[0].operators
    [expected] = flat.run(built.content, resolver=CPU)
    assert node.inputs[0].data.is_sparse and np.count_nonzero(expected) == 12
    assert_array_equal(densified(node.inputs[0].data).array(), expected)


@needs_shared
def test_densifying_a_real_model_gives_what_the_runtime_does():
    model = read(SHARED / "corpus/models/blazeface_sparse.tflite")
    graph = model.graphs[0]
    dense = [node for node in graph.operators if node.kind == "DENSIFY"]
    widened = [next(iter(node.outputs[0].readers)).outputs[0] for node in dense]
    exposed = flat.unpack(to_bytes(model))
    exposed.subgraphs[0].outputs = [list(graph.tensors).index(tensor) for tensor in widened]
    assert dense
    for node, expected in zip(dense, flat.run(flat.pack(exposed), resolver=CPU), strict=True):
        data = densified(node.inputs[0].data)
        assert node.inputs[0].data.is_sparse and not data.is_sparse
        assert_array_equal(decoded(data, None).array(), expected)


def test_rare_fields_survive():
    model = flat.dense()
    graph = model.subgraphs[0]
    x, w, b, y = graph.tensors
    x.shapeSignature, x.hasRank, x.name = [-1, 8], True, b"caf\xc3\xa9 \xff"
    x.quantization = schema.QuantizationParametersT([-1.5], [2.0])
    w.quantization = schema.QuantizationParametersT([-1, -2, -3, -4], [1, 2, 3, 4])
    b.quantization = schema.QuantizationParametersT(
        detailsType=1, details=schema.CustomQuantizationT([1, 2, 3])
    )
    y.variantTensors = [schema.VariantSubTypeT([2], 9, True)]
    graph.tensors += [
        flat.tensor("state", [2], "int16", 0.5, isVariable=True),
        flat.tensor("gate", [0], "int8", 0.25, -3),
        flat.tensor("unscaled", [2], "int32", 0),
    ]
    graph.name, graph.debugMetadataIndex = "main", 0
    operator = graph.operators[0]
    operator.inputs += [-1, 4]
    operator.intermediates, operator.debugMetadataIndex = [5], 7
    operator.mutatingVariableInputs = [False] * 4 + [True]
    model.description = "about"
    assert flat.plain(rewritten(model)) == flat.plain(flat.unpack(flat.pack(model)))


def test_strings_survive():
    text = np.frombuffer(np.int32([2, 16, 18, 21]).tobytes() + b"noyes", np.uint8)
    tensors = [flat.tensor("words", [2], "string"), flat.tensor("y", [1], "int32")]
    model = read(to_bytes(read(flat.pack(flat.single("SHAPE", tensors, {0: text})))))
    assert model.graphs[0].operators[0].inputs[0].data.array().tolist() == [b"no", b"yes"]


@pytest.mark.parametrize("force_offsets", [False, True])
def test_custom_operators_survive(force_offsets):
    blob = bytes(range(256)) * (writer.LARGE_OPTIONS_BYTES // 256 + 1)
    model = flat.single("CUSTOM", [flat.tensor("y", [1])], customOptions=np.frombuffer(blob, "u1"))
    model.operatorCodes[0].customCode = "Mine"
    content = to_bytes(read(flat.pack(model)), force_offsets)
    stored = flat.unpack(content).subgraphs[0].operators[0]
    assert stored.largeCustomOptionsSize == len(blob) * force_offsets
    options = read(content).graphs[0].operators[0].options
    assert options == {"custom_code": "Mine", "custom_options": blob}


def test_the_older_operator_code_and_metadata_list_are_read():
    model = flat.dense()
    model.operatorCodes[0].builtinCode, model.metadataBuffer = 0, [3]
    result = rewritten(model)
    assert result.operatorCodes[0].builtinCode == schema.BuiltinOperator.FULLY_CONNECTED
    assert result.buffers[result.metadataBuffer[0]].data.tobytes().startswith(b"1.5.0")


def test_an_output_listed_twice_keeps_both_names():
    model = flat.dense()
    model.subgraphs[0].outputs = [3, 3]
    model.signatureDefs[0].outputs.append(schema.TensorMapT("twin", 3))
    assert read(flat.pack(model)).signatures[0].outputs == {"out": 0, "twin": 1}


def test_an_empty_operand_is_a_constant_but_an_empty_intermediate_is_not():
    tensors = [flat.tensor("x", [1]), flat.tensor("shape", [0], "int32"), flat.tensor("y", [])]
    model = flat.single("RESHAPE", tensors, {1: np.int32([])}, intermediates=[3])
    tensors.append(flat.tensor("gate", [0]))
    (operator,) = read(flat.pack(model)).graphs[0].operators
    assert operator.inputs[1].data.array().shape == (0,)
    assert operator.intermediates[0].data is None


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_attached_files_follow_the_model(method):
    file = io.BytesIO(flat.pack(flat.dense()))
    with zipfile.ZipFile(file, "a", method) as archive:
        archive.writestr("labels.txt", "cat\ndog\n")
    content = to_bytes(read(file.getvalue()))
    assert zipfile.ZipFile(io.BytesIO(content)).read("labels.txt") == b"cat\ndog\n"
    directory = int.from_bytes(content[-6:-2], "little")  # Readers on devices take it as absolute.
    assert content[directory:].startswith(b"PK\x01\x02")


@pytest.fixture
def all_on_disk(monkeypatch):
    monkeypatch.setattr(source, "RESIDENT_BYTES", 1)
    monkeypatch.setattr(on_disk, "LEAST_BYTES", 1)


def test_weights_that_stay_on_disk_are_the_same(tmp_path, all_on_disk):
    (path := tmp_path / "model.tflite").write_bytes(flat.pack(flat.dense()))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("labels.txt", "cat")
    assert source.Source(path).on_disk
    assert to_bytes(read(path)) == to_bytes(read(path.read_bytes()))


def test_a_large_file_that_is_cut_short_says_so(tmp_path, all_on_disk):
    content = flat.pack(flat.dense())
    for length in range(8, len(content) - 8, 7):
        (path := tmp_path / "model.tflite").write_bytes(content[:length])
        with pytest.raises(ModelError, match="past its end"):
            read(path)


def test_inline_data_wins_over_an_offset_as_in_litert():
    model = flat.dense()
    vars(model.buffers[1]).update(offset=16, size=128)
    content = flat.pack(model)
    np.testing.assert_array_equal(flat.run(to_bytes(read(content))), flat.run(content))


def test_bytes_behind_an_empty_tensor_are_not_its_data():
    model = flat.dense()
    model.subgraphs[0].tensors.append(flat.tensor("empty", [3, 0], buffer=1))
    once = read(flat.pack(model))
    assert render(read(to_bytes(once))) == render(once)
