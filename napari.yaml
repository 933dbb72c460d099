name: napari-nonlocal
display_name: Non-local restoration
