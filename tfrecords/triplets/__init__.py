"""Ranked views of footage, from which training draws its triplets."""
