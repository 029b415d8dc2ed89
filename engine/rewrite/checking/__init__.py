"""Finds the mistakes in a rule set, without a model."""
