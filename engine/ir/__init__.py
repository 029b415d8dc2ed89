"""Models as graphs with def-use edges."""
