"""Compare a quantized model with its original."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ..errors import ModelError
from ..language.printer import quoted
from ..runtime.comparison import OutputScore, Reference
from ..runtime.runner import Progress, Runner
from ..runtime.samples import ImageOptions, load_samples
from ..runtime.staging import on_either_engine
from ..tflite.reader import read
from .compare_layers import Layer, compare_layers, worst_first
from .saving import check_output, replacing
from .sources import ModelSource, PathLike, as_file, paths_among, source_of

LAYER_SAMPLES = 32  # Layers take several passes, and their figures settle long before this.
_BLAMED, _BLAME_MARGIN_DB = 3, 6


@dataclass(frozen=True, kw_only=True)
class Comparison:
    samples: int
    sqnr: float  # Of the worst output, in dB.
    outputs: list[OutputScore]
    bytes_before: int
    bytes_after: int
    ms_before: float  # The median time of a run on one thread.
    ms_after: float
    layer_samples: int  # How many of the samples the layers were compared on.
    layers: list[Layer]  # In the original's order.
    worst: list[str]  # The names of the layers that add error, worst first.
    rule: str | None  # A rule file that keeps the very worst of them float.
    warnings: list[str]


def compare(
    original: ModelSource,
    quantized: ModelSource,
    *,
    data: Any,
    images: ImageOptions | None = None,
    html: PathLike | None = None,
    progress: Progress | None = None,
) -> Comparison:
    """Run both models on `data`, and score each output and each layer that can be paired.

    `html` names a file for a self-contained report.
    """
    sources, warnings = (source_of(original), source_of(quantized)), list[str]()
    if html is not None:
        check_output(Path(html), paths_among(*sources, data))
    with Runner(progress) as runner:
        runner.start()
        before, after = map(read, sources)
        first, second = (as_file(source, runner.scratch(".tflite")) for source in sources)
        samples = load_samples(data, before, images, warnings.append, folder=runner.directory)
        reference = Reference(runner, first, before, samples, timed=True)
        score = on_either_engine(lambda engine: reference.score(second, after, engine=engine))
        few = samples.take(LAYER_SAMPLES)
        try:
            layers = compare_layers(runner, before, after, few, histograms=html is not None)
        except ModelError as error:
            layers = []
            warnings.append(f"the layers were not compared: {error}")
        worst = worst_first(layers)
        comparison = Comparison(
            samples=len(samples),
            sqnr=score.sqnr,
            outputs=list(score.by_output),
            bytes_before=first.stat().st_size,
            bytes_after=second.stat().st_size,
            ms_before=reference.median_ms,
            ms_after=score.median_ms,
            layer_samples=len(few),
            layers=layers,
            worst=[layer.name for layer in worst],
            rule=_rule(worst),
            warnings=warnings,
        )
    if html is not None:
        from .report import render

        names = [each.name if isinstance(each, Path) else "(bytes)" for each in sources]
        with replacing(Path(html)) as draft:
            draft.write_text(render(comparison, *names), encoding="utf-8", errors="replace")
    return comparison


def _rule(worst: list[Layer]) -> str | None:
    worst = [layer for layer in worst if layer.precision != "float32" and layer.operators]
    if not worst:
        return None
    bound = worst[0].own_sqnr + _BLAME_MARGIN_DB
    names = (
        name for layer in worst[:_BLAMED] if layer.own_sqnr < bound for name in layer.operators
    )
    rule = {
        "rule": "keep_worst_layers_float",
        "phase": "select",
        "priority": 100,
        "match": "$op(*_, **_)",
        "when": f"root.name in [{', '.join(map(quoted, dict.fromkeys(names)))}]",
        "set": {"root.precision": "float"},
        "because": "it added the most error",
    }
    return yaml.safe_dump({"extends": "builtin", "rules": [rule]}, sort_keys=False, width=1 << 30)
