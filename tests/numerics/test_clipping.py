import numpy as np

from qrewrite.numerics.clipping import least_error_range
from qrewrite.numerics.format import Range
from qrewrite.numerics.histogram import Histogram
from qrewrite.numerics.statistics import Reach


def chosen(values, caution=1):
    accumulator = Histogram().accumulator(1)
    accumulator.add(values)
    return least_error_range(accumulator.result(), Range(values.min(), values.max()), 256, caution)


def error(values, low, high):
    step = (high - low) / 255
    return np.mean((np.round(values.clip(low, high) / step) * step - values) ** 2)


def test_a_long_tail_is_clipped_for_less_error_and_less_so_with_caution():
    values = np.random.default_rng(0).exponential(size=2_000_000).astype(np.float32)
    bold, careful = chosen(values), chosen(values, 8)
    assert bold.max < careful.max <= values.max()
    assert error(values, *bold) < 0.8 * error(values, 0, values.max())


def test_an_even_spread_is_kept_whole():
    low, high = chosen(np.linspace(-1, 3, 10_000, dtype=np.float32))
    assert low < -0.95 and high > 2.95


def test_only_a_heavy_tail_is_expected_to_reach_further():
    accumulator = Reach(16).accumulator(100)
    for peak in np.random.default_rng(0).exponential(size=100):
        accumulator.add(np.array([-1, peak], np.float32))
    low, high = accumulator.result()
    assert low == -1 and high > np.log(1600)
