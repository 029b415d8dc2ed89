"""The child's side of measuring speed."""

from ..calls import Delegation, Execution, Invocation
from .sweep import Tick


def ask_delegate(tick: Tick, path: str) -> Delegation:
    from .litert import LiteRTSession

    session = LiteRTSession(Execution(path, [], "xnnpack"))
    session.prepare(Invocation(None, 0, [], []))
    return session.delegation()
