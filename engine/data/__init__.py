"""Samples from files and iterables, their screening, and statistics files."""
