"""napari's widgets: one file a widget, on a shared base.

A widget is a `panel.Panel`. It fills its `form.Form` with `layers.LayerChoice`,
`image_choice.ImageChoice`, `settings.MethodChoice` and `preview.Preview`, and its `prepare` gives
the `panel.Task` that Run starts. `layers.add_result` puts the result on its source.
"""
