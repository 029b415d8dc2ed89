"""Bytes to IR and back, losslessly."""
