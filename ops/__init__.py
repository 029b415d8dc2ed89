"""Operator properties: one YAML file per family, one entry per operator."""
