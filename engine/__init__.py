"""A declarative graph-rewriting engine that quantizes .tflite models.

>>> summary = qrewrite.apply("builtin", "model.tflite", "small.tflite", data="calib.npz")
>>> qrewrite.compare("model.tflite", "small.tflite", data="eval.npz").sqnr
"""

from importlib import import_module
from typing import TYPE_CHECKING

from .errors import DataError, ModelError, QRewriteError, RequestError, RuleError

__all__ = [
    "Calibration",
    "Change",
    "CheckResult",
    "Comparison",
    "DataError",
    "Departure",
    "ExampleResult",
    "Explanation",
    "ImageOptions",
    "Layer",
    "Mistake",
    "ModelError",
    "OperatorSupport",
    "OutputScore",
    "QRewriteError",
    "RequestError",
    "RuleError",
    "Summary",
    "apply",
    "calibrate",
    "check",
    "compare",
    "diff",
    "expand",
    "explain",
    "operators",
    "run_examples",
    "show",
    "tune",
]

if TYPE_CHECKING:
    from .api.apply import apply
    from .api.authoring.check import CheckResult, Mistake, check
    from .api.authoring.explain import Explanation, explain
    from .api.authoring.operators import OperatorSupport, expand, operators
    from .api.calibrate import Calibration, calibrate
    from .api.census import Departure
    from .api.reviewing.compare import Comparison, compare
    from .api.reviewing.diff import Change, diff
    from .api.reviewing.layers import Layer
    from .api.reviewing.show import show
    from .api.summary import Summary
    from .api.testing.run import ExampleResult, run_examples
    from .api.tuning.tune import tune
    from .runtime.comparison import OutputScore
    from .runtime.images import ImageOptions
else:
    # Imported on first use: `--help` and the runtime's child process need none of them.
    _HOMES = {
        "api.apply": ["apply"],
        "api.calibrate": ["Calibration", "calibrate"],
        "api.census": ["Departure"],
        "api.authoring.check": ["CheckResult", "Mistake", "check"],
        "api.reviewing.compare": ["Comparison", "compare"],
        "api.reviewing.layers": ["Layer"],
        "api.reviewing.diff": ["Change", "diff"],
        "api.authoring.explain": ["Explanation", "explain"],
        "api.authoring.operators": ["OperatorSupport", "expand", "operators"],
        "api.reviewing.show": ["show"],
        "api.summary": ["Summary"],
        "api.testing.run": ["ExampleResult", "run_examples"],
        "api.tuning.tune": ["tune"],
        "runtime.comparison": ["OutputScore"],
        "runtime.images": ["ImageOptions"],
    }

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f".{home}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
