"""`python -m qrewrite`."""

from .cli import main

main()
