"""Answers probes about a language model from passages of text."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.interface import entries
from ..data.passages import Passages
from ..data.samples import Samples
from ..ir.graph import Graph, Tensor
from ..ir.model import Model
from ..numerics.statistics import ChannelExtent, Probe
from .abridging import Abridgement
from .child.reading import Script, Turn

Question = tuple[Tensor, Probe]
Measure = Callable[[Model, Samples, Mapping[Tensor, Iterable[Probe]]], dict[Question, Any]]

# For each token, the steps may touch this share of what a whole one would, or else these bytes.
_STEP_SHARE, _STEP_BYTES = 1 / 12, 32 << 20


def measure_on_text(
    measure: Measure, model: Model, samples: Samples, wanted: Mapping[Tensor, Iterable[Probe]]
) -> dict[Question, Any]:
    """Layers that share weights get the very same answers, so they end with the same weights."""
    assert samples.passages
    if not samples.passages.fitted:
        return {}
    short = Abridgement(model, samples.passages)
    questions = [(tensor, probe) for tensor in wanted for probe in wanted[tensor]]
    asked = {(t, probe): _redirected(short, short.copies[t], probe) for t, probe in questions}
    probes = defaultdict[Tensor, dict[Probe, None]](dict)
    for tensor, probe in asked.values():
        probes[tensor][probe] = None
    allowance = max(_STEP_SHARE * _bytes(short.graph(samples.passages.decoder.decode)), _STEP_BYTES)
    short.keep(probes)
    stride = 1 + int(_bytes(short.graph(samples.passages.decoder.decode)) / allowance)
    script = _script(short, samples.passages, stride)
    found = measure(
        short.model, replace(samples, interface=entries(short.model), spool=script), probes
    )
    return {question: found[own] for question, own in asked.items() if own in found}


def _redirected(short: Abridgement, tensor: Tensor, probe: Probe) -> Question:
    """The same question about prefill, if it has the tensor too."""
    if not (twin := short.twins.get(tensor)):
        return tensor, probe
    if isinstance(probe, ChannelExtent) and probe.axis != -1:
        is_last = probe.axis == len(tensor.shape) - 1
        return (twin, ChannelExtent(len(twin.shape) - 1)) if is_last else (tensor, probe)
    return twin, probe


def _script(short: Abridgement, passages: Passages, stride: int) -> Script:
    readings = [
        short.turns(passage, range(number % min(stride, len(passage)), len(passage), stride))
        for number, passage in enumerate(passages.fitted)
    ]
    ids = np.concatenate(passages.fitted)
    for stage in short.others:
        calls = np.resize(ids, (max(len(ids) // stage.length // 4, 1), stage.length))
        readings += [[Turn(stage, call, 0)] for call in calls]
    return Script.of(readings)


def _bytes(graph: Graph) -> int:
    return 4 * sum(tensor.size for tensor in graph.tensors)
