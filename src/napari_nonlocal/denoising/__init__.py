"""Denoising: one module a method."""
