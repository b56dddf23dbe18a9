"""How each set of shipped weights is made."""
