"""The widgets that fit a surface to a points layer, and that move its points onto that surface."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from magicgui.widgets import CheckBox, Table
from napari.layers import Points
from qtpy.QtWidgets import QStyledItemDelegate

from napari_nonlocal.core.workers import Progress
from napari_nonlocal.io.points import denoised_features
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.tasks import TASKS
from napari_nonlocal.samples.clouds import scatter, star
from napari_nonlocal.surfaces import METHODS, reconstruct_surface
from napari_nonlocal.surfaces.inputs import check_count, normals_in
from napari_nonlocal.surfaces.results import DenoisedPoints, Surface
from napari_nonlocal.surfaces.world import World
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.geometry_files import SURFACE_LOOK
from napari_nonlocal.widgets.layers import METADATA_KEY, LayerChoice
from napari_nonlocal.widgets.panel import COMPILING, Panel, Task, method_panels
from napari_nonlocal.widgets.recipe_buttons import RecipeButtons, in_console, record_of
from napari_nonlocal.widgets.runner import Runner, is_compiling
from napari_nonlocal.widgets.settings import MethodChoice

_SUPPORT_HELP = "Dark where points are sparse or missing, bright where they are as dense as usual."


class _PointsPanel(Panel):
    """A points layer and a surface method."""

    methods = METHODS
    task: ClassVar[str]

    def __init__(self, napari_viewer: Any, tooltip: str) -> None:
        super().__init__(napari_viewer, "Run", tooltip)
        choice = LayerChoice(self, Points, "3D points on a surface, or such points over time.")
        self.points = self.form.add(choice, "Points")
        self.method = self.form.add(MethodChoice(METHODS, self.method_name))
        self.recipes = self.form.add(RecipeButtons(self, self.recipe, self.adopt, self._python))
        self.points.changed.connect(self.refresh)
        self.watch(self.viewer.layers.events, self._on_layer_event)
        self._compile()

    def recipe(self) -> Recipe:
        return Recipe(self.task, self.method.value)

    def adopt(self, recipe: Recipe) -> None:
        self.method.value = recipe.method

    def call(self) -> tuple[Any, Callable[[Progress], Any], dict[str, Any]]:
        """The chosen layer, the task on its points as they are now, and the result's keywords."""
        layer, recipe = self._layer(), self.recipe()
        world = World.of(layer)
        check_count(len(layer.data))
        data, normals, space = layer.data.copy(), normals_in(layer.features), world.in_space()

        def work(progress: Progress) -> Any:
            given = None if normals is None else space.normals(normals)
            return TASKS[self.task].function(
                space.points(data), normals=given, method=recipe.method, progress=progress
            )

        state = {"axis_labels": layer.axis_labels, "metadata": {METADATA_KEY: record_of(recipe)}}
        return layer, work, world.placement() | state

    def _layer(self) -> Any:
        if self.points.value is None:
            raise ValueError("Open a point cloud, or the embossed ball from File > Open Sample.")
        return self.points.value

    def _on_layer_event(self, event: Any) -> None:
        if event.type in ("data", "units", "axis_labels") and event.sources[0] is self.points.value:
            self.refresh()

    def _python(self) -> str:
        return self.recipe().python(in_console(self._layer()))

    def _compile(self) -> None:
        """In the background, on a cloud just large enough to need every kernel."""
        note, runner = self.footer.add(Note()), Runner(self)
        runner.changed.connect(
            lambda: note.say(COMPILING * (runner.busy and is_compiling() and not self.runner.busy))
        )
        runner.start(
            lambda progress: reconstruct_surface(scatter(star(), 1000), progress=progress),
            lambda _: None,
        )


class SurfacePanel(_PointsPanel):
    """Adds a Surface layer, and shows the area and volume of each of its parts."""

    task = "surface"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Fit a surface to the points.")
        self.result: Any = None
        self.by_support = self.form.add(CheckBox(text="Colour by support", tooltip=_SUPPORT_HELP))
        self.table = self.form.add(Table(tooltip="Select rows and copy them into a spreadsheet."))
        self.table.read_only = True
        # magicgui's own would pad or round the numbers to four decimals.
        self.table.native.setItemDelegate(QStyledItemDelegate(self.table.native))
        self.form.show_row(self.table, False)
        self.by_support.changed.connect(self._colour)
        self.refresh()

    def prepare(self) -> Task:
        source, reconstruct, state = self.call()
        unit = _symbol(source)

        def work(progress: Progress) -> tuple[Surface, dict[str, list[str]]]:
            surface = reconstruct(progress)
            return surface, _measures(surface, unit)

        def finish(result: tuple[Surface, dict[str, list[str]]]) -> str:
            surface, measures = result
            self.result = self.viewer.add_surface(
                (surface.vertices, surface.faces),
                name=f"{source.name} surface",
                features={"support": surface.support},
                **state,
                **SURFACE_LOOK,
            )
            self.result.metadata["parts"] = [part._asdict() for part in surface.parts]
            self._colour()
            self.table.value = measures
            self.table.row_headers = range(1, len(surface.parts) + 1)
            self.table.native.resizeColumnsToContents()
            self.form.show_row(self.table, len(surface.parts) > 1)
            # Noisy points would hide the surface, and a slice of a mesh shows next to nothing.
            source.visible = False
            self.viewer.dims.ndisplay = 3
            return " ".join([*surface.notes, _summary(surface, unit)])

        return Task(work, finish, [source])

    def _colour(self) -> None:
        if self.result is not None and self.result in self.viewer.layers:
            support, shown = self.result.features["support"].to_numpy(), self.by_support.value
            self.result.vertex_values = support if shown else np.ones_like(support)
            self.result.colormap = "viridis" if shown else SURFACE_LOOK["colormap"]
            self.result.contrast_limits = SURFACE_LOOK["contrast_limits"]


class DenoisePointsPanel(_PointsPanel):
    """Adds the points on their surface, with normals and residuals, and without the outliers."""

    task = "denoise_points"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Move the points onto their surface.")
        self.method.changed.connect(self._hide_mesh_settings)
        self._hide_mesh_settings()
        self.refresh()

    def prepare(self) -> Task:
        source, work, state = self.call()
        features, unit = source.features.copy(), _symbol(source)
        sizes = source.size * abs(World.of(source).matrix[-1]).max()

        def finish(result: DenoisedPoints) -> str:
            kept = ~result.outliers
            self.viewer.add_points(
                result.points[kept],
                name=f"{source.name} denoised",
                features=denoised_features(features, result)[kept].reset_index(drop=True),
                size=sizes[kept],
                border_width=0,
                **state,
            )
            source.visible = False
            moved = np.sqrt(np.mean(result.residuals[kept] ** 2))
            return (
                f"Points moved by {moved:.3g} {unit} (root mean square). "
                f"{result.outliers.sum():,} outliers were left out. {' '.join(result.notes)}"
            )

        return Task(work, finish, [source])

    def _hide_mesh_settings(self) -> None:
        for name in ("resolution", "close_holes"):
            self.method.settings.show_row(self.method.settings.fields[name], False)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= value < 1e10 else f"{value:.5g}"


def _symbol(layer: Any) -> str:
    return "px" if layer.units[-1] == "pixel" else f"{layer.units[-1]:~P}"


def _measures(surface: Surface, unit: str) -> dict[str, list[str]]:
    parts = surface.parts
    times = {"Time": [", ".join(f"{each:g}" for each in part.time) for part in parts]}
    return (times if parts[0].time else {}) | {
        f"Area ({unit}²)": [f"{part.area:.7g}" for part in parts],
        f"Volume ({unit}³)": [
            "open" if part.volume is None else f"{part.volume:.7g}" for part in parts
        ],
    }


def _summary(surface: Surface, unit: str) -> str:
    if (times := len({part.time for part in surface.parts})) > 1:
        return f"Surfaces at {times} time points: see the table."
    summed = f"Summed over {len(surface.parts)} parts: area" if surface.parts[1:] else "Area"
    area = f"{summed} {_number(surface.area)} {unit}²"
    if surface.volume is None:
        return f"{area}. The surface is open, so it has no volume. Close holes may give one."
    some = " in the closed parts" * any(part.volume is None for part in surface.parts)
    return f"{area}, volume {_number(surface.volume)} {unit}³{some}."


__getattr__ = method_panels(SurfacePanel)
