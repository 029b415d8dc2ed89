"""How much faster than the original a model runs, and which operators XNNPACK declines.

python benchmarks/latency.py EVAL.npz ORIGINAL.tflite OTHER.tflite...

The time is CPU time on one thread, for the first sample. The models take turns, so that a busy
moment slows all alike, and each figure is the median of its turns.
"""

import argparse
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from harness import print_table

from scoring import feeds

FEWEST_TURNS, MOST_TURNS, ENOUGH_SECONDS = 9, 400, 2


class Latency(NamedTuple):
    ms: float
    speed_up: float  # Against the first model.
    partitions: int  # The pieces of the first subgraph that XNNPACK takes.
    declined: Counter[str]  # The operators there that it leaves to LiteRT's own kernels.


def latencies(models: Sequence[Path], samples: Path) -> list[Latency]:
    sample = next(feeds(samples))
    interpreters = [_fed(model, sample) for model in models]
    turns: list[list[float]] = []
    end = time.thread_time() + ENOUGH_SECONDS
    while len(turns) < (MOST_TURNS if time.thread_time() < end else FEWEST_TURNS):
        turns.append([_seconds(each) for each in interpreters])
    medians = np.median(turns, axis=0).tolist()
    return [
        Latency(1000 * seconds, medians[0] / seconds, *_delegation(interpreter))
        for seconds, interpreter in zip(medians, interpreters, strict=True)
    ]


def _fed(model: Path, sample: dict[str, np.ndarray]) -> Interpreter:
    interpreter = Interpreter(str(model), num_threads=1)
    ports = {port["name"]: port for port in interpreter.get_input_details()}
    if key := next(iter(interpreter.get_signature_list()), None):
        ports = interpreter.get_signature_runner(key).get_input_details()
    for name, port in ports.items():
        if port["shape"].tolist() != list(sample[name].shape):
            interpreter.resize_tensor_input(port["index"], sample[name].shape)
    interpreter.allocate_tensors()
    for name, port in ports.items():
        interpreter.set_tensor(port["index"], np.asarray(sample[name], port["dtype"]))
    return interpreter


def _seconds(interpreter: Interpreter) -> float:
    interpreter.invoke()  # Untimed: the model before it has had the cache.
    start = time.thread_time()
    interpreter.invoke()
    return time.thread_time() - start


def _delegation(interpreter: Interpreter) -> tuple[int, Counter[str]]:
    """The interpreter lists every operator in order, and then a node for each partition."""
    nodes = interpreter._get_ops_details()
    partitions = [node for node in nodes if node["op_name"] == "DELEGATE"]
    left = {node["index"]: node for node in nodes if node["op_name"] != "DELEGATE"}
    for partition in partitions:
        inside, border = set(partition["outputs"]), set(partition["inputs"])
        for index, node in reversed(list(left.items())):
            if inside.intersection(node["outputs"]):
                inside |= set(node["inputs"]) - border
                del left[index]
    return len(partitions), Counter(node["op_name"] for node in left.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    given = parser.parse_args()
    rows = []
    for model, found in zip(given.models, latencies(given.models, given.samples), strict=True):
        declined = ", ".join(f"{count} {kind}" for kind, count in found.declined.most_common())
        rows.append([model, f"{found.ms:.3f}", f"{found.speed_up:.2f}", found.partitions, declined])
    print_table(["Model", "ms", "Speed-up", "Partitions", "Declined by XNNPACK"], rows)
