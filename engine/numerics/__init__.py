"""Pure numpy: scales, codecs, statistics and rounding methods."""
