"""Axes, input checks, settings, threads, tiling, compilation and small dense algebra."""
