"""Rewrites by topic, recipes and targets."""
