"""The child's side of measuring speed."""

from statistics import median
from time import thread_time

from ...numerics.format import Array
from ..calls import Delegation, Execution, Invocation
from .sweep import Tick

_ENOUGH_SECONDS, _MOST_ROUNDS = 0.2, 50
_LONG_SECONDS = 0.5  # Beside a run this long, the cost of a cold start is lost in the noise.


def ask_delegate(tick: Tick, path: str, operators: int) -> Delegation:
    from .litert import LiteRTSession

    session = LiteRTSession(Execution(path, [], "xnnpack"))
    session.prepare(Invocation(None, 0, [], []))
    return session.delegation(operators)


def race(
    tick: Tick, executions: list[Execution], feeds: dict[int, list[Array]], operators: int
) -> tuple[list[float], Delegation]:
    """Each model's CPU seconds for one run of each fed entry, and how the last is delegated.

    They take turns, so that whatever else the machine does slows them alike.
    """
    from .litert import LiteRTSession

    sessions = [LiteRTSession(execution) for execution in executions]
    for session, execution in zip(sessions, executions, strict=True):
        for entry, inputs in feeds.items():
            session.prepare(execution.calls[entry], inputs)
            session.feed(execution.calls[entry], inputs)

    def timed(place: int) -> float:
        tick(0)
        before = thread_time()
        for entry in feeds:
            sessions[place].invoke(executions[place].calls[entry])
        return thread_time() - before

    def warm(place: int) -> float:
        cold = timed(place)  # It brings the weights into the cache.
        return cold if cold > _LONG_SECONDS else timed(place)

    rounds, start = list[list[float]](), thread_time()
    while not rounds or (len(rounds) < _MOST_ROUNDS and thread_time() - start < _ENOUGH_SECONDS):
        rounds.append([warm(place) for place in range(len(sessions))])
    return [median(each) for each in zip(*rounds, strict=True)], sessions[-1].delegation(operators)
