"""A match is a list of steps, solved left to right with backtracking."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ...language.code import Code
from ..frame import Frame

# Holds or fails or, as an iterator, binds one alternative each time that it is advanced.
Outcome = bool | Iterator[None]


class Step(NamedTuple):
    run: Callable[[Frame], Outcome]
    code: Code
    explain: Callable[[Frame], str]


def solve(steps: list[Step], frame: Frame, start: int = 0) -> bool:
    for index in range(start, len(steps)):
        outcome = steps[index].run(frame)
        if outcome is True:
            continue
        if outcome is not False:
            for _ in outcome:
                frame.context.step()
                if solve(steps, frame, index + 1):
                    return True
        if frame.context.explaining and index > frame.reached:
            step = steps[index]
            frame.reached, frame.stopper = index, step.code
            frame.why = f"{step.explain(frame)} ({step.code.text.position.brief})"
        return False
    return True
