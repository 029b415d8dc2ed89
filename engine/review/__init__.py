"""For someone who reviews a model: reading it, and comparing it with another."""
