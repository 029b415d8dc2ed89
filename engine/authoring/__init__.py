"""For someone who writes rules: checking, listing and explaining them."""
