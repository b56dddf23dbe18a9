"""Panoramas with the places where people looked: importers, the record format and readers."""
