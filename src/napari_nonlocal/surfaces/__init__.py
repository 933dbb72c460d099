"""Surfaces from points: one module a method."""
