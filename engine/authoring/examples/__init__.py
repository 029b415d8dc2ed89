"""Builds the examples written beside rules and operators, and runs them."""
