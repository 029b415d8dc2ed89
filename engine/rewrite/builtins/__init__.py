"""The functions that rules may call. Each is small and pure, and knows no operator."""

from . import arrays, formats, graphs, lists, measurements
from .registry import BUILTINS

__all__ = ["BUILTINS", "arrays", "formats", "graphs", "lists", "measurements"]
