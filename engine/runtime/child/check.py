"""The child's side of verification. Each task returns quietly or raises."""

from ...data.spool import Spool
from ...numerics.format import Array
from ..calls import Execution
from .answers import Answer, real_outputs
from .sweep import Tick, open_session, sweep


def load_and_run(
    tick: Tick, execution: Execution, spool: Spool | None, made_up: dict[int, list[Array]]
) -> tuple[list[Answer], str | None]:
    """The samples' answers, and any objection to made-up inputs, which may be their fault alone."""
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
    answers: list[list[list[Array]]] = []
    for run in sweep(tick, execution, spool) if spool else ():
        if run.step == 0:
            answers.append([])
        answers[-1].append(real_outputs(run.session, run.call))
    return [*answers], objection
