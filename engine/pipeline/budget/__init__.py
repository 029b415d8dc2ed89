"""`--max-size`: which weights get 8 bits and which get 4."""
