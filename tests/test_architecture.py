"""The engine keeps to its layers, and leaves what it knows of operators to ops/ and rules/."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

from qrewrite.tflite.schema import OPERATORS

ENGINE = Path(__file__).parents[1] / "engine"
LAYERS = [
    "errors",
    "numerics",
    "ir",
    "tflite",
    "language",
    "rewrite",
    "data",
    "runtime",
    "pipeline",
    "review",
    "authoring",
    "cli",
]
NAMEABLE = {"QUANTIZE", "DEQUANTIZE", "CUSTOM"}
SOURCES = {path.relative_to(ENGINE): path.read_text() for path in sorted(ENGINE.rglob("*.py"))}


def imports(path, text):
    """The full name of everything that a module imports, and whether it does so relatively."""
    package = ".".join(["qrewrite", *path.parent.parts])
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", bool(node.level)) for alias in node.names)


def upward_imports(path, text):
    layer = path.parts[0].removesuffix(".py")
    allowed = LAYERS if layer.startswith("__") else LAYERS[: LAYERS.index(layer) + 1]
    own = (name for name, _ in imports(path, text) if name.startswith("qrewrite."))
    return [name for name in own if name.split(".")[1] not in allowed]


def named_operators(text):
    """Wherever they stand, comments included. Two phases happen to share an operator's name."""
    words = re.findall(r"(?<!Phase\.)\b[A-Z][A-Z0-9_]+\b(?! = \"[a-z]+\")", text)
    return sorted(set(words) & set(OPERATORS) - NAMEABLE)


def offenders(check):
    found = {str(path): check(path, text) for path, text in SOURCES.items()}
    return {path: faults for path, faults in found.items() if faults}


def test_a_layer_imports_only_those_before_it():
    assert not offenders(upward_imports)


def test_imports_within_the_engine_are_relative():
    def absolute(path, text):
        own = ("qrewrite", "engine")
        return [name for name, dotted in imports(path, text) if name.startswith(own) and not dotted]

    assert not offenders(absolute)


def test_only_the_child_process_loads_a_runtime():
    def runtimes(path, text):
        names = (name for name, _ in imports(path, text) if "schema_py_generated" not in name)
        native = [name for name in names if name.startswith(("ai_edge", "tflite_micro", "ethosu"))]
        return [] if path.parts[:2] == ("runtime", "child") else native

    assert not offenders(runtimes)


def test_no_other_quantizer_is_used():
    def peers(path, text):
        others = "tensorflow", "torch", "ai_edge_quantizer", "litert_quantizer"
        names = [name for name, _ in imports(path, text) if name.startswith(others)]
        return names + re.findall(r"\.QuantizeModel\b", text)

    assert not offenders(peers)


def test_the_engine_names_no_operator():
    assert offenders(lambda _, text: named_operators(text)) == {}


@pytest.mark.parametrize(
    "line",
    [
        "from ..pipeline.apply import apply",
        "from .. import cli",
        "def f():\n import qrewrite.pipeline",
    ],
)
def test_an_upward_import_would_be_noticed(line):
    assert upward_imports(Path("ir/graph.py"), line)


def test_an_operators_name_would_be_noticed():
    assert named_operators('kind in ("CONV_2D", "QUANTIZE")  # ADD') == ["ADD", "CONV_2D"]
