"""Runs compiled rules over a model, and carries out their changes."""
