"""Turns patterns, expressions, functions and rules into closures."""
