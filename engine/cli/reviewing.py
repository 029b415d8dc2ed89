"""Commands that read models and change nothing."""

from collections.abc import Callable
from . import options
from .printing import emit


def show(model: options.ModelPath) -> None:
    """Print a model as text, one operator a line.

    \b
    Examples:
      qrewrite show model.tflite | less
      git config diff.tflite.textconv 'qrewrite show'
    """
    from ..api.show import show

    emit(show(model))


COMMANDS: list[Callable[..., None]] = [show]
