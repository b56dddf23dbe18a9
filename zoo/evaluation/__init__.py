"""The papers' metrics and baselines, and tables of them."""
