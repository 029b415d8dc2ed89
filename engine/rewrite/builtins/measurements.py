"""The statistics that `observe` may ask for."""

from typing import NamedTuple

from ...ir.graph import Tensor
from ...numerics.histogram import Histogram
from ...numerics.moments import Moments, Window
from ...numerics.statistics import ChannelExtent, Count, Peaks, Probe, Reach
from ..frame import Frame
from ..values import Miss, Value, plain, show
from .annotations import Numbers
from .registry import builtin


class Request(NamedTuple):
    tensor: Tensor
    probe: Probe


def _request(tensor: Tensor, probe: Probe) -> Request:
    if tensor.data or tensor.dtype != "float32":
        raise Miss(f"{show(tensor)} is not a float activation")
    return Request(tensor, probe)


@builtin
def has_samples(frame: Frame) -> bool:
    """Whether there is data to take statistics on."""
    return frame.context.has_samples


@builtin
def feeds_caches_back(frame: Frame) -> bool:
    """Whether that data is text, so that caches come from the model and not from a recording."""
    return frame.context.feeds_back


@builtin
def channels(tensor: Tensor, axis: int = -1) -> Request:
    """The `min` and `max` for each index of an axis."""
    return _request(tensor, ChannelExtent(axis % max(len(tensor.shape), 1)))


@builtin
def peaks(tensor: Tensor, above: float) -> Request:
    """The `min` and `max` of the rows' greatest values, among those that are above a bound."""
    return _request(tensor, Peaks(above))


@builtin
def reach(tensor: Tensor, times: float) -> Request:
    """The `min` and `max` to expect of so many times more samples."""
    return _request(tensor, Reach(times))


@builtin
def sample_count(tensor: Tensor) -> Request:
    """How many of the samples that techniques are fitted to reach the tensor."""
    return _request(tensor, Count())


@builtin
def histogram(tensor: Tensor) -> Request:
    """The tensor's `values` and their `counts`."""
    return _request(tensor, Histogram())


@builtin
def moments(tensor: Tensor, rows: Value, grouped: bool = False, mean_only: bool = False) -> Request:
    """The `mean` and `second` moments of a tensor's rows: a window's patches, or so many values."""
    if isinstance(rows, Window):
        return _request(tensor, Moments(window=rows, grouped=grouped, mean_only=mean_only))
    return _request(tensor, Moments(columns=int(rows), mean_only=mean_only))


@builtin
def window(size: Numbers, stride: Numbers, dilation: Numbers, same: bool) -> Window:
    """How a kernel slides over height and width."""
    return Window(plain(size), plain(stride), plain(dilation), bool(same))
