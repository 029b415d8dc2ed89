"""Mixed precision: the search, and the rule file that records it."""
