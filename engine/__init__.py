"""Quantize .tflite models by declarative graph rewriting."""
