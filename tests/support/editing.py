"""Edits a tiny model in one verified run, and calls the result through its signatures."""

from ai_edge_litert.interpreter import Interpreter

from qrewrite.ir.model import Model
from qrewrite.rewrite.checking.loading import load_program
from qrewrite.tflite.writer import to_bytes

from .applying import applied
from .examples import runner


def edited(model, rules=None, recipe="simplify", **request):
    content = to_bytes(model) if isinstance(model, Model) else model
    return applied(runner(), content, rules, recipe=recipe, **request)


def rule(folder, match, replace, phase="edit", head="version: 2\nextends: builtin"):
    """The program of a file with this one rule."""
    path = folder / "rules.yaml"
    body = f"  - rule: mine\n    phase: {phase}\n    match: {match}\n    replace: '{replace}'\n"
    path.write_text(f"{head}\nrules:\n{body}")
    return load_program(path)


def call(summary, key=None, **inputs):
    return Interpreter(model_content=summary.model).get_signature_runner(key)(**inputs)


def kinds(model, graph=0):
    return [operator.kind for operator in model.graphs[graph].operators]
