"""napari's widgets, readers and writers."""
