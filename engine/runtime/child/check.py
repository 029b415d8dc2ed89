"""The child's side of verification. Each task returns quietly or raises."""

from ...data.spool import Spool
from ...numerics.format import Array
from ..calls import Execution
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
