"""The child's side of verification. Each task returns quietly or raises."""

import os
import re
from pathlib import Path

from ...data.spool import Spool
from ...numerics.format import Array
from ..calls import Execution
from .log import printed_since
from .sweep import Tick, open_session, sweep


def load_and_run(
    tick: Tick, execution: Execution, spool: Spool | None, made_up: dict[int, list[Array]]
) -> str | None:
    """Returns a kernel's objection to made-up inputs, which may be their fault alone."""
    fed = {record.entry for record in spool.records} if spool else set()
    objection = None
    if unfed := [entry for entry in range(len(execution.calls)) if entry not in fed]:
        session = open_session(execution)
        for entry in unfed:
            session.prepare(execution.calls[entry])
            try:
                if entry in made_up:
                    session.run(execution.calls[entry], made_up[entry])
            except (RuntimeError, ValueError) as error:
                objection = " ".join(str(error).split())
            tick(0)
        del session
    if spool:
        for _ in sweep(tick, execution, spool):
            pass
    return objection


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
