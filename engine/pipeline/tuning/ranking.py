"""Finds the operators that most need widening, in a number of runs that grows with the logarithm.

Errors add up nearly independently. So one run, with only a stretch of operators in integers, gives
that stretch's share, and halving the stretches that matter homes in on the culprits.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from ...ir.graph import CONVERSIONS, Operator
from ...ir.model import Model

Names = tuple[str, ...]

_SPLITS_PER_DOUBLING = 3


@dataclass(frozen=True)
class _Stretch:
    names: Names
    noise: float
    cost: float


def costs(model: Model, is_candidate: Callable[[Operator], bool]) -> dict[str, float]:
    """Each candidate's share of the arithmetic plus its share of the weights, in running order."""
    products, weights = Counter[str](), Counter[str]()
    for operator in (operator for graph in model.graphs for operator in graph.operators):
        if operator.outputs and operator.kind not in CONVERSIONS and is_candidate(operator):
            result = operator.outputs[0]
            stored = sum(tensor.size for tensor in operator.inputs if tensor and tensor.data)
            channels = max((result.shape or (1,))[-1], 1)
            products[operator.name] += 1 + result.size * max(stored // channels, 1)
            weights[operator.name] += 1 + stored
    all_products, all_weights = products.total(), weights.total()
    return {name: products[name] / all_products + weights[name] / all_weights for name in products}


def expected_runs(candidates: int, levels: int) -> int:
    return (2 * _SPLITS_PER_DOUBLING + levels) * candidates.bit_length() + 2


def ranked(cost: dict[str, float], noise_alone: Callable[[Names], float]) -> Names:
    """The operators, from the most noise for their cost to the least."""

    def measured(names: Names) -> _Stretch:
        return _Stretch(names, noise_alone(names), sum(cost[name] for name in names))

    stretches = [measured(tuple(cost))] if cost else []
    for _ in range(_SPLITS_PER_DOUBLING * len(cost).bit_length()):
        divisible = [each for each in stretches if len(each.names) > 1]
        if not divisible:
            break
        # Where much noise and much cost lie together, telling them apart pays most.
        worst = max(divisible, key=lambda each: each.noise * each.cost)
        middle = len(worst.names) // 2
        stretches.remove(worst)
        stretches += [measured(worst.names[:middle]), measured(worst.names[middle:])]
    stretches.sort(key=lambda each: -each.noise / each.cost)
    return tuple(name for each in stretches for name in each.names)


def shortest(names: Sequence[str], suffices: Callable[[Names], bool]) -> Names:
    """The shortest start of `names` that suffices, given that all of them do."""
    count = bisect_left(range(len(names)), True, key=lambda n: suffices(tuple(names[:n])))
    return tuple(names[:count])
