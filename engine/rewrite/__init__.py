"""Matching rules against a graph and committing what they build."""
