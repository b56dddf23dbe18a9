"""Finds how a source is tilted, from its picture."""
