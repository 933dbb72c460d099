"""Simulated specimens and cameras."""
