"""The noise model, and its estimation from an image."""
