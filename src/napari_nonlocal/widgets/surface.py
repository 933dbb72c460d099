"""The widgets that fit a surface to a points layer, and that move its points onto that surface."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox, Table
from napari.layers import Points

from napari_nonlocal.io.points import denoised_features, normals_in
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.surfaces import METHODS, denoise_points, reconstruct_surface
from napari_nonlocal.surfaces.results import DenoisedPoints, Surface
from napari_nonlocal.widgets.geometry_files import SURFACE_LOOK
from napari_nonlocal.widgets.layers import METADATA_KEY, LayerChoice
from napari_nonlocal.widgets.panel import Panel, Task, method_panels
from napari_nonlocal.widgets.settings import MethodChoice
from napari_nonlocal.widgets.world import World

_SUPPORT_HELP = "Dark where points are sparse or missing, bright where they are as dense as usual."


class _PointsPanel(Panel):
    """A points layer and a surface method."""

    methods = METHODS

    def __init__(self, napari_viewer: Any, tooltip: str) -> None:
        super().__init__(napari_viewer, "Run", tooltip)
        choice = LayerChoice(self, Points, "3D points on a surface, or such points over time.")
        self.points = self.form.add(choice, "Points")
        self.method = self.form.add(MethodChoice(METHODS, self.method_name))
        self.points.changed.connect(self.refresh)

    def call(self, function: Callable[..., Any]) -> tuple[Any, World, Callable[[Any], Any]]:
        """The chosen layer, its map to the world, and `function` of its points as they are now."""
        layer, method = self.points.value, self.method.value
        if layer is None:
            raise ValueError("Open a point cloud, or the embossed ball from File > Open Sample.")
        if layer.ndim < 3:
            raise ValueError("These points are 2D, and a surface needs 3D points.")
        names = ("scale", "translate", "rotate", "shear", "units", "axis_labels")
        state = {name: getattr(layer, name) for name in names}
        world = World.of(state | {"affine": layer.affine.affine_matrix})
        data, normals = layer.data.copy(), normals_in(layer.features)

        def work(progress: Any) -> Any:
            given = None if normals is None else world.normals(normals)
            return function(world.points(data), normals=given, method=method, progress=progress)

        return layer, world, work


class SurfacePanel(_PointsPanel):
    """Adds a Surface layer, and shows the area and volume of each of its parts."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Fit a surface to the points.")
        self.result: Any = None
        self.by_support = self.form.add(CheckBox(text="Colour by support", tooltip=_SUPPORT_HELP))
        self.table = self.form.add(Table(tooltip="Select rows and copy them into a spreadsheet."))
        self.table.read_only = True
        self.form.show_row(self.table, False)
        self.by_support.changed.connect(self._colour)
        self.refresh()

    def prepare(self) -> Task:
        source, world, reconstruct = self.call(reconstruct_surface)
        recipe = Recipe("surface", self.method.value)

        def work(progress: Any) -> tuple[Surface, dict[str, list[str]]]:
            surface = reconstruct(progress)
            return surface, _measures(surface, _symbol(world))

        def finish(result: tuple[Surface, dict[str, list[str]]]) -> str:
            surface, measures = result
            self.result = self.viewer.add_surface(
                (surface.vertices, surface.faces),
                name=f"{source.name} surface",
                features={"support": surface.support},
                metadata={
                    METADATA_KEY: recipe.text(),
                    "parts": [part._asdict() for part in surface.parts],
                },
                **world.placement,
                **SURFACE_LOOK,
            )
            self._colour()
            self.table.value = measures
            self.table.native.resizeColumnsToContents()
            self.form.show_row(self.table, len(surface.parts) > 1)
            # Noisy points would hide the surface, and a slice of a mesh shows next to nothing.
            source.visible = False
            self.viewer.dims.ndisplay = 3
            return " ".join([_summary(surface, _symbol(world)), *surface.notes])

        return Task(work, finish, [source])

    def _colour(self) -> None:
        if self.result is not None and self.result in self.viewer.layers:
            support, shown = self.result.features["support"].to_numpy(), self.by_support.value
            self.result.vertex_values = support if shown else np.ones_like(support)
            self.result.colormap = "viridis" if shown else SURFACE_LOOK["colormap"]
            self.result.contrast_limits = SURFACE_LOOK["contrast_limits"]


class DenoisePointsPanel(_PointsPanel):
    """Adds the points on their surface, with normals and residuals, and without the outliers."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Move the points onto their surface.")
        self.method.changed.connect(self._hide_mesh_settings)
        self._hide_mesh_settings()
        self.refresh()

    def prepare(self) -> Task:
        source, world, work = self.call(denoise_points)
        recipe = Recipe("denoise_points", self.method.value)
        features, sizes = copy.copy(source.features), source.size * abs(world.matrix[-1]).max()

        def finish(result: DenoisedPoints) -> str:
            kept = ~result.outliers
            self.viewer.add_points(
                result.points[kept],
                name=f"{source.name} denoised",
                features=denoised_features(features, result)[kept].reset_index(drop=True),
                size=sizes[kept],
                border_width=0,
                metadata={METADATA_KEY: recipe.text()},
                **world.placement,
            )
            source.visible = False
            moved = np.sqrt(np.mean(result.residuals[kept] ** 2))
            return (
                f"Points moved by {moved:.3g} {_symbol(world)} (root mean square). "
                f"{result.outliers.sum():,} outliers were left out. {' '.join(result.notes)}"
            )

        return Task(work, finish, [source])

    def _hide_mesh_settings(self) -> None:
        for name in ("resolution", "close_holes"):
            self.method.settings.show_row(self.method.settings.fields[name], False)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1e4 <= value < 1e10 else f"{value:.5g}"


def _symbol(world: World) -> str:
    return "px" if world.unit == "pixel" else f"{world.unit:~P}"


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
    area = f"Area {_number(surface.area)} {unit}²"
    if surface.volume is None:
        return f"{area}. The surface is open, so it has no volume. Try Close holes or Smoothing."
    some = " in the closed parts" * any(part.volume is None for part in surface.parts)
    return f"{area}, volume {_number(surface.volume)} {unit}³{some}."


__getattr__ = method_panels(SurfacePanel)
