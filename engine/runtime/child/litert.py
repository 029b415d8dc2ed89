"""LiteRT's interpreter. This is the only file that touches its private modules and methods."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from ...numerics.format import Array, Range
from ...numerics.stored import to_stored
from ..calls import Delegation, Execution, Invocation, Spot, Terminal
from .pages import release


class LiteRTSession:
    def __init__(self, execution: Execution) -> None:
        self._execution = execution
        self._tensors: dict[int, dict[str, int]] = {}
        self.traced: dict[str, Range] = {}  # On the trace engine: what the last run touched.
        self._load()

    def _load(self) -> None:
        engine, kinds = self._execution.engine, OpResolverType
        self._native: Any = None  # Free the old interpreter before the new one packs its weights.
        interpreter = Interpreter(
            os.fsencode(self._execution.path),  # As text, it would have to be UTF-8.
            num_threads=self._execution.threads,
            experimental_op_resolver_type=(
                kinds.AUTO if engine == "xnnpack" else kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES
            ),
            experimental_preserve_all_tensors=engine == "trace",
        )
        self._signatures = interpreter._get_full_signature_list()
        self._native = interpreter._interpreter  # The public class reaches subgraph 0 only.
        self._is_used, self._will_pack = False, engine == "xnnpack"

    def reset(self, wholly: bool) -> None:
        """Clear variable tensors and, if `wholly`, resource variables too."""
        execution = self._execution
        if self._is_used and (wholly if execution.has_resources else execution.has_inner_variables):
            self._load()
        elif self._is_used:
            self._native.ResetVariableTensors()

    def prepare(self, call: Invocation, inputs: Sequence[Array] = ()) -> None:
        """Allocate for inputs of these shapes, or for the stored ones."""
        for port, value in zip(call.inputs, inputs, strict=False):
            index = self._index(call, "inputs", port)
            stored = self._native.TensorSize(index, call.graph).tolist()
            if stored != list(value.shape):
                if not (self._native.TensorSizeSignature(index, call.graph) < 0).any():
                    raise ValueError(
                        f"the models differ: input {port.name!r} is {stored} in one, and the "
                        f"samples for the other are {list(value.shape)}"
                    )
                shape = np.array(value.shape, np.int32)
                self._native.ResizeInputTensor(index, shape, False, call.graph)
        self._native.AllocateTensors(call.graph)
        if self._will_pack:  # XNNPACK now has its own copy of the weights of every subgraph.
            release(Path(self._execution.path))
            self._will_pack = False

    def run(self, call: Invocation, inputs: Sequence[Array]) -> None:
        self.feed(call, inputs)
        self.invoke(call)

    def feed(self, call: Invocation, inputs: Sequence[Array]) -> None:
        self._is_used = True
        for port, value in zip(call.inputs, inputs, strict=True):
            index = self._index(call, "inputs", port)
            stored = to_stored(value, port.format, self._native.TensorType(index, call.graph))
            self._native.SetTensor(index, stored, call.graph)

    def invoke(self, call: Invocation) -> None:
        if self._execution.engine == "trace":
            self._trace(call.graph)
        else:
            self._native.Invoke(call.graph)

    def _trace(self, graph: int) -> None:
        from ai_edge_litert._pywrap_tfl_calibration import InvokeWithCalibration

        found = InvokeWithCalibration(self._native.interpreter(), graph)
        ends = {name: np.array([seen.min, seen.max], np.float32) for name, seen in found.items()}
        self.traced = {name: Range(*_unclamped(pair).tolist()) for name, pair in ends.items()}

    def output(self, call: Invocation, port: Terminal) -> Array:
        return self._read(self._index(call, "outputs", port), call.graph)

    def peek(self, spot: Spot) -> Array:
        """A view of a tensor that `exposing` has kept, valid until the next run."""
        if spot.graph not in self._tensors:
            indices = range(self._native.NumTensors(spot.graph))
            self._tensors[spot.graph] = {self._native.TensorName(i, spot.graph): i for i in indices}
        index = self._tensors[spot.graph][spot.name]
        try:
            view: Array = self._native.tensor(self._native, index, spot.graph)
        except ValueError:  # It has no elements, or its subgraph has given its memory back.
            return np.empty(0, np.float32)
        return _unclamped(view) if self._execution.engine == "trace" else view

    def delegation(self, operators: int) -> Delegation:
        """Once prepared. The delegate's nodes follow the first subgraph's `operators`.

        It has taken what lies between their operands and their results.
        """
        native = self._native
        delegates = range(operators, native.NumNodes())
        left = {node: native.NodeName(node) for node in range(operators)}
        producers = {tensor: node for node in left for tensor in native.NodeOutputs(node).tolist()}
        for delegate in delegates:
            border = set(native.NodeInputs(delegate).tolist())
            waiting = native.NodeOutputs(delegate).tolist()
            while waiting:
                if (tensor := waiting.pop()) not in border and producers.get(tensor) in left:
                    del left[producers[tensor]]
                    waiting += native.NodeInputs(producers[tensor]).tolist()
        return Delegation(len(delegates), left)

    def _read(self, index: int, graph: int) -> Array:
        shape = self._native.TensorSize(index, graph)
        return np.asarray(self._native.GetTensor(index, graph)) if all(shape) else np.empty(shape)

    def _index(self, call: Invocation, side: str, port: Terminal) -> int:
        if call.graph:
            return int(self._signatures[call.key][side][port.name])
        indices = self._native.InputIndices() if side == "inputs" else self._native.OutputIndices()
        return int(indices[port.number])


def _unclamped(values: Array) -> Array:
    """Unlike XNNPACK, the CPU kernels turn an infinite result into the largest float."""
    if values.dtype != np.float32:
        return values
    is_clamped = np.abs(values) == np.finfo(np.float32).max
    return np.where(is_clamped, np.copysign(np.float32(np.inf), values), values)


class LoggingSession:
    """Runs a float model on the only kernels that report their operators' intermediates."""

    def __init__(self, content: bytes) -> None:
        from ai_edge_litert._pywrap_tensorflow_lite_calibration_wrapper import CalibrationWrapper

        self._content = content  # The wrapper only borrows it.
        self._wrapper = CalibrationWrapper(content, [], [])

    def reset(self) -> None:
        self._wrapper.Prepare()

    def run(self, inputs: list[Array]) -> None:
        self._wrapper.FeedTensor(inputs)

    def annotated_model(self) -> bytes:
        """The model, with the range of every tensor so far stored in it."""
        return bytes(self._wrapper.Calibrate())
