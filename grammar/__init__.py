"""The syntax and vocabulary of the rule language."""
