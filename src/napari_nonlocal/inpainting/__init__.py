"""Inpainting: one module a method."""
