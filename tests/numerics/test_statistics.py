import numpy as np
import pytest

from qrewrite.numerics.histogram import Histogram
from qrewrite.numerics.moments import MAX_COLUMNS, Moments, Window
from qrewrite.numerics.statistics import ChannelExtent, Extent, spread


def normal(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def gather(probe, arrays):
    accumulator = probe.accumulator(len(arrays))
    for array in arrays:
        accumulator.add(np.asarray(array, np.float32))
    return accumulator.result()


def test_extent_leaves_out_what_is_not_finite():
    assert gather(Extent(), [[1, np.nan], [-np.inf, -2], [], [np.inf]]) == (-2, 1)


@pytest.mark.parametrize("probe", [Extent(), Histogram(), Moments()])
def test_nothing_finite_gives_no_answer(probe):
    assert gather(probe, [np.full((5000, 4), np.nan)]) is None
    assert gather(probe, []) is None


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_channel_extent_is_that_of_numpy(axis):
    data = normal(5, 6, 8, 3)
    data[0, 0, 0, 0], data[1, 2, 3, 1] = np.inf, np.nan
    finite = np.moveaxis(np.where(np.isfinite(data), data, np.nan), axis % 3 + 1, 0)
    found = gather(ChannelExtent(axis), data)
    np.testing.assert_array_equal(found.min, np.nanmin(finite, (1, 2, 3)))
    np.testing.assert_array_equal(found.max, np.nanmax(finite, (1, 2, 3)))


@pytest.mark.parametrize("probe", [ChannelExtent(-1), Moments()])
def test_a_changing_number_of_channels_gives_no_answer(probe):
    assert gather(probe, [normal(2, 3), normal(2, 4)]) is None


@pytest.mark.parametrize("magnitude", [1e-20, 1, 1e20])
def test_histogram_resolution_is_relative(magnitude):
    data = normal(3, 500) * magnitude
    values, counts = gather(Histogram(), data)
    np.testing.assert_allclose(np.repeat(values, counts.astype(int)), np.sort(data, None), 2**-8)


def test_histogram_keeps_round_values_and_the_lowest_float():
    values, counts = gather(Histogram(), [[0, -0.0, 6, -np.inf, np.nan, np.finfo("f").min]])
    assert values[0] < -3e38
    assert (values[1:].tolist(), counts.tolist()) == ([0, 6], [1, 2, 1])


def test_thinned_histogram_sees_every_channel_and_every_outlier():
    data = normal(4, 16384, 8) * 0.01 + np.arange(8)
    data[2, 77, 3], data[1, :, 0] = 1000, -np.inf
    values, counts = gather(Histogram(), data)
    shares = np.bincount(np.round(values).astype(int), counts)
    np.testing.assert_allclose(shares[:8], [3 * 16384] + [4 * 16384] * 7, rtol=0.03)
    assert shares[1000] == 1


def test_accumulators_keep_no_view_of_their_input():
    for probe in Histogram(), Moments(), ChannelExtent(0):
        data, accumulator = normal(4, 4), probe.accumulator(1)
        expected = gather(probe, [data])
        accumulator.add(data)
        data[:] = 0
        np.testing.assert_equal(tuple(accumulator.result()), tuple(expected))


def test_moments_of_rows_over_several_batches():
    data = normal(30, 50, 12) + 1
    data[3, 4, 5] = np.nan
    rows = data.reshape(-1, 6)
    rows = rows[np.isfinite(rows).all(1)]
    count, mean, second = gather(Moments(columns=6), data)
    assert count == len(rows)
    np.testing.assert_allclose(mean, rows.mean(0), atol=1e-4)
    np.testing.assert_allclose(second, rows.T @ rows / count, atol=1e-4)


def test_thinned_moments_draw_on_every_sample():
    data = normal(10, 5000, 2) * 0.1 + np.arange(10)[:, None, None]
    count, mean, _ = gather(Moments(), data)
    assert count == 20000
    np.testing.assert_allclose(mean, 4.5, atol=0.01)


def test_grouped_moments_are_the_blocks_of_the_whole():
    data, window = normal(3, 1, 20, 20, 4), Window((3, 2), same=True)
    whole, grouped = (gather(Moments(window, grouped=flag), data) for flag in (False, True))
    for channel in range(4):
        block = whole.second[channel::4, channel::4]
        np.testing.assert_allclose(grouped.second[channel], block, atol=1e-5)
        np.testing.assert_allclose(grouped.mean[channel], whole.mean[channel::4], atol=1e-5)


def test_rows_past_the_limit_give_no_answer():
    assert gather(Moments(), [normal(1, MAX_COLUMNS + 1)]) is None


def test_spread_repeats_no_position():
    for total in range(1, 200):
        positions = spread(total, 50, turn=3)
        assert len(set(positions) & set(range(total))) == min(total, 50)
