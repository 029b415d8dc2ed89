"""A model as text."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

from ..ir.text import quote, render
from ..pipeline.model_sources import ModelSource, source_of
from ..tflite.bundle import Bundle, Section, is_bundle
from ..tflite.reader import read


def show(model: ModelSource, *, full_names: bool = True) -> str:
    """One operator a line, with formats inline and large constants as a digest.

    `full_names=False` shortens long names, as the command line does.
    """
    source = source_of(model)
    if not is_bundle(source):
        return render(read(source), full_names=full_names)
    bundle = Bundle(source)
    models = (
        f"model {quote(section.name)}\n\n{render(read(section), full_names=full_names)}"
        for section in bundle.models
    )
    return "\n".join([*bundle_facts(bundle), "", *models])


def bundle_facts(bundle: Bundle) -> list[str]:
    """A line for the bundle's key-values, and one for each section."""
    sections = (
        f"section {quote(each.name)}: {each.size} bytes"
        f"{'' if each in bundle.models else f' #{_digest(each)}'}{_listed(each.items)}"
        for each in bundle.sections
    )
    return [f"bundle{_listed(bundle.items)}", *sections]


def _listed(items: Mapping[str, Any]) -> str:
    return "".join(f" {quote(key)}={json.dumps(value)}" for key, value in items.items())


def _digest(section: Section) -> str:
    digest = hashlib.sha256()
    for chunk in section.chunks():
        digest.update(chunk)
    return digest.hexdigest()[:12]
