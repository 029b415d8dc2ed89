"""Random float models, joined together from the examples of the entries in ops/."""

from dataclasses import replace
from functools import cache

import numpy as np

from qrewrite.authoring.examples.building import Built, build, evaluate, excerpt
from qrewrite.errors import ModelError
from qrewrite.ir.constant import literal
from qrewrite.ir.graph import Operator, Tensor
from qrewrite.ir.model import Model
from qrewrite.tflite.writer import to_bytes

from .examples import builtin, runner
from .tiny import constant

SAMPLES = 16
_ODD_RANGES = [(-1, 1), (-1, 1), (0, 1), (0, 6), (-8, 0), (2, 3), (-0.05, 0.05), (-0.1, 20)]


@cache
def _examples():
    """The plain ones, and the chance of each. Layers come up as often as in real models."""
    found = [
        (entry, example)
        for _, entry in sorted(builtin().rules.ops.items())
        for example in entry.examples
        if example.runs and example.data and not (example.subgraphs or example.error)
        if not entry.stateful
    ]
    has_weights = ["weight" in " ".join(map(str, entry.ports.values())) for entry, _ in found]
    chances = [(4 if e.quantizable else 0.3) / len(e.examples) for e, _ in found]
    chances = np.array(chances) * np.where(has_weights, 5, 1)
    return found, chances / chances.sum()


@cache
def _piece(index):
    return build(builtin().rules, _examples()[0][index][1], runner())


class RandomGraph:
    """`values` holds every activation on every sample, so any part can be cut out and run."""

    def __init__(self, seed, pieces=6):
        self._rng = np.random.default_rng(seed)
        self.operators, self.values, self._constants = [], {}, []
        while not self.operators:
            for _ in range(self._rng.integers(2, pieces + 1)):
                self._grow()
        read = {tensor for operator in self.operators for tensor in operator.inputs}
        self.outputs = [t for t in self.values if t not in read or self._rng.random() < 0.08]

    def cut(self, operators=None, outputs=None):
        """These operators, by default all, as a model with data."""
        operators, outputs = operators or self.operators, outputs or self.outputs
        made = {tensor for operator in operators for tensor in operator.outputs}
        used = [*(tensor for operator in operators for tensor in operator.inputs), *outputs]
        inputs = [t for t in dict.fromkeys(used) if t in self.values and t not in made]
        graph = excerpt(inputs, operators, outputs)
        data = {new.name: self.values[old] for old, new in zip(inputs, graph.inputs, strict=True)}
        return Built(to_bytes(Model([graph])), data)

    def _grow(self):
        examples, chances = _examples()
        index = self._rng.choice(len(examples), p=chances)
        piece = _piece(index)
        graph = piece.model.graphs[0]
        if any(t.format or t.is_variable or t.shape_signature for t in graph.tensors):
            return
        before = list(self.operators), dict(self.values), list(self._constants)
        twins = {t: replace(t, producer=None, readers={}) for t in graph.tensors}
        if "elementwise" in examples[index][0].properties:
            self._adopt_a_shape(list(twins.values()))
        for tensor in graph.tensors:
            if tensor.data and tensor.dtype == "float32":
                twins[tensor] = self._perhaps_shared(twins[tensor])
        try:
            for place, tensor in enumerate(graph.inputs):
                twins[tensor] = self._operand(twins[tensor], piece.data[tensor.name], place)
            for op in graph.operators:
                inputs, outputs = [t and twins[t] for t in op.inputs], map(twins.get, op.outputs)
                self._add(replace(op, inputs=inputs, outputs=list(outputs), graph=None))
        except ModelError:
            self.operators, self.values, self._constants = before

    def _adopt_a_shape(self, tensors):
        """So that an operator which takes any shape follows another one directly."""
        varying = [tensor for tensor in tensors if not tensor.data]
        if self._reals() and len({t.shape for t in varying}) == 1 and varying == tensors:
            shape = self._recent(self._reals()).shape
            for tensor in varying:
                tensor.shape = shape

    def _perhaps_shared(self, tensor):
        alike = [other for other in self._constants if other.shape == tensor.shape]
        if alike and self._rng.random() < 0.4:
            return self._recent(alike)
        self._constants.append(tensor)
        return tensor

    def _operand(self, wanted, given, place):
        """An earlier result, a new input or a constant. Only a positive range is a real limit."""
        rng, shape = self._rng, (SAMPLES, *wanted.shape)
        if wanted.dtype != "float32" or not given.size:
            self.values[wanted] = np.resize(given, shape)
            return wanted
        domain = (given.min(), given.max()) if given.min() > 0 else None
        if self._reals() and rng.random() < (0.5 if place else 0.9):
            source = self._reshaped(self._recent(self._reals()), wanted.shape)
            return self._moved(source, *domain) if domain else source
        low, high = domain or _ODD_RANGES[rng.integers(len(_ODD_RANGES))]
        values = rng.uniform(low, high, shape).astype(np.float32)
        if place and rng.random() < 0.5:
            wanted.data = literal(values[0])
            return wanted if domain else self._perhaps_shared(wanted)
        self.values[wanted] = values
        return wanted

    def _reshaped(self, source, shape):
        size = int(np.prod(shape))
        if source.size != size:
            flat = self._reshaped(source, (source.size,))
            places = np.resize(self._rng.permutation(source.size), shape)
            return self._then("GATHER", flat, constant("places", places, "int32"), shape)
        if source.shape == shape:
            return source
        return self._then("RESHAPE", source, constant("shape", shape, "int32"), shape)

    def _moved(self, source, low, high):
        values = self.values[source]
        factor = (high - low) / (np.ptp(values) or 1)
        scaled = self._then("MUL", source, constant("factor", factor), source.shape)
        offset = constant("offset", low - factor * values.min())
        return self._then("ADD", scaled, offset, source.shape)

    def _then(self, kind, source, operand, shape):
        result = Tensor("", "float32", shape, has_rank=True)
        self._add(Operator(kind, [source, operand], [result]))
        return result

    def _add(self, operator):
        alone = self.cut([operator], operator.outputs)
        runs = evaluate(runner(), alone.model, alone.data.values())
        for place, tensor in enumerate(operator.outputs):
            column = [run[place] for run in runs]
            if any(value.shape != tensor.shape or not tensor.size for value in column):
                raise ModelError("its shape depends on the data")
            self.values[tensor] = values = np.resize(column, (SAMPLES, *tensor.shape))
            if tensor.dtype == "float32" and not np.abs(values).max() < 1e6:
                raise ModelError("it overflows")
        self.operators.append(operator)

    def _reals(self):
        return [tensor for tensor in self.values if tensor.dtype == "float32"]

    def _recent(self, choices):
        """Mostly the last, which makes a chain. Any other makes a branch."""
        return choices[-min(self._rng.geometric(0.6), len(choices))]
