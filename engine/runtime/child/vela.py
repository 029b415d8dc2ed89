"""Vela, the compiler for Ethos-U, from the `ethos-u` extra."""

import os
import re
from pathlib import Path

from .log import printed_since
from .sweep import Tick


def compile_for_ethos_u(tick: Tick, model: Path, folder: Path) -> list[str]:
    """The operators that Vela leaves to the CPU, as `KIND name`."""
    from ethosu.vela.vela import main

    from ...ir.graph import CUSTOM
    from ...tflite.reader import read

    folder.mkdir()
    source = folder / "model.tflite"  # Vela goes by the extension.
    source.write_bytes(model.read_bytes())
    start = os.fstat(2).st_size
    try:
        failed = main([str(source), "--output-dir", str(folder)])
    except SystemExit as exit:
        failed = exit.code
    if failed:
        lines = printed_since(start).splitlines()
        raise RuntimeError(" ".join([x for x in lines if re.search("[Ee]rror", x)] or lines[-2:]))
    compiled = read((folder / "model_vela.tflite").read_bytes())
    return [
        f"{operator.kind} {operator.name}"
        for graph in compiled.graphs
        for operator in graph.operators
        if (operator.kind, operator.options.get("custom_code")) != (CUSTOM, "ethos-u")
    ]
