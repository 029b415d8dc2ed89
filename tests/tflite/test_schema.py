import pytest

from qrewrite.ir.edit import assemble
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model
from qrewrite.tflite import schema
from qrewrite.tflite.layout import Kind, enum_values, layout
from qrewrite.tflite.reader import read
from qrewrite.tflite.writer import to_bytes
from support import flat

WITH_TABLES = [kind for kind in schema.OPERATORS if schema.options_table(kind)]


def test_every_options_table_belongs_to_an_operator():
    tables = {*enum_values("BuiltinOptions"), *enum_values("BuiltinOptions2")} - {"NONE"}
    assert {schema.options_table(kind)[1] for kind in WITH_TABLES} == tables


def test_every_byte_sized_option_is_a_known_enumeration():
    for kind in WITH_TABLES:
        for field in layout(schema.options_table(kind)[1]).fields.values():
            if field.of == "b":
                assert schema.option_choices(kind, field.name), (kind, field.name)
            assert ("subgraph" in field.name) <= (field.name in schema.SUBGRAPH_OPTIONS)


def test_defaults_and_choices():
    assert schema.option_defaults("ADD") == {
        "fused_activation_function": "NONE",
        "pot_scale_int16": True,
    }
    assert schema.option_defaults("CUSTOM") == {"custom_code": "", "custom_options": b""}
    assert schema.option_defaults("UNIQUE") == {"idx_out_type": "INT32"}
    assert schema.option_defaults("RELU") == {}
    assert schema.option_choices("MAX_POOL_2D", "padding") == ("SAME", "VALID")
    assert schema.option_choices("STABLEHLO_CONVOLUTION", "padding") is None
    assert {"RELU6", "VALID", "INT32"} <= schema.ENUM_NAMES


def unusual_value(field):
    """A value that is not the default, and that is valid as an enumeration or a subgraph."""
    if field.kind is Kind.STRING:
        return "text"
    if field.kind is Kind.NUMBERS:
        return [1, 1]
    if field.name == "composite_attributes_format":
        return 0  # It has no other value.
    return {"?": not field.default, "f": 0.25}.get(field.of, int(field.default != 1))


@pytest.mark.parametrize("kind", WITH_TABLES)
def test_every_option_survives(kind):
    table = schema.options_table(kind)[1]
    names = vars(getattr(flat.schema, f"{table}T")())
    values = dict(zip(names, map(unusual_value, layout(table).fields.values()), strict=True))
    original = flat.single(kind, [flat.tensor("y", [1])], **flat.options(table, **values))
    original.subgraphs.append(flat.schema.SubGraphT())
    content = flat.pack(original)
    before, after = (
        flat.plain(flat.unpack(file).subgraphs[0].operators)
        for file in (content, to_bytes(read(content)))
    )
    assert after == before


def test_a_new_operator_gets_its_table_even_if_all_is_default():
    y = Tensor("y", "float32", (1,))
    content = to_bytes(Model([assemble([], [Operator("SUM", [], [y])], [y])]))
    options = flat.unpack(content).subgraphs[0].operators[0].builtinOptions
    assert isinstance(options, flat.schema.ReducerOptionsT)


def test_an_operator_read_without_a_table_gets_one_only_with_options():
    model = read(flat.pack(flat.single("ADD", [flat.tensor("y", [1])])))
    assert flat.unpack(to_bytes(model)).subgraphs[0].operators[0].builtinOptions is None
    model.graphs[0].operators[0].options["pot_scale_int16"] = False
    assert not flat.unpack(to_bytes(model)).subgraphs[0].operators[0].builtinOptions.potScaleInt16
