"""Saving, loading and copying what a widget would run."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from magicgui.widgets import PushButton
from qtpy.QtWidgets import QApplication, QFileDialog

from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.storage import check_free
from napari_nonlocal.widgets.form import Row
from napari_nonlocal.widgets.panel import Panel

_RECIPES = "Recipes (*.toml)"


def record_of(recipe: Recipe, **found: Any) -> dict[str, Any]:
    """How a result was made, for its layer's metadata."""
    return {
        "recipe": recipe.text(),
        "method": recipe.method.name,
        "settings": asdict(recipe.method),
        "version": version("napari-nonlocal"),
        **found,
    }


def in_console(layer: Any) -> str:
    """The expression for a layer in napari's console."""
    return f"viewer.layers[{layer.name!r}]"


class RecipeButtons(Row):
    """`current` gives the widget's recipe, `adopt` takes one, and `python` gives the call."""

    def __init__(
        self,
        panel: Panel,
        current: Callable[[], Recipe],
        adopt: Callable[[Recipe], str | None],
        python: Callable[[], str],
    ) -> None:
        self.save_button = PushButton(
            text="Save recipe", tooltip="Save these settings, to run them on other files."
        )
        self.load_button = PushButton(
            text="Load recipe",
            tooltip="Take the settings from a recipe, or a result saved as TIFF.",
        )
        self.copy_button = PushButton(
            text="Copy Python", tooltip="Copy the call that does the same in napari's console."
        )
        super().__init__(self.save_button, self.load_button, self.copy_button)
        self._panel, self._current, self._adopt, self._python = panel, current, adopt, python
        self.save_button.changed.connect(lambda: panel.attempt(self._save))
        self.load_button.changed.connect(lambda: panel.attempt(self._load))
        self.copy_button.changed.connect(lambda: panel.attempt(self._copy))

    def _save(self) -> str | None:
        recipe = self._current()
        name, _ = QFileDialog.getSaveFileName(self, "Save recipe", f"{recipe.task}.toml", _RECIPES)
        if not name:
            return None
        if Path(name).suffix.lower() != ".toml":
            # The dialog has asked about overwriting only under the name that was typed.
            check_free(Path(name := f"{name}.toml"), overwrite=False)
        recipe.save(name)
        return f"Saved {Path(name).name}."

    def _load(self) -> str | None:
        kinds = f"{_RECIPES};;Results (*.tif *.tiff)"
        name, _ = QFileDialog.getOpenFileName(self, "Load recipe", "", kinds)
        if not name:
            return None
        recipe, methods = Recipe.load(name), self._panel.methods
        if methods is not None and type(recipe.method) not in methods.methods.values():
            raise ValueError(f"This recipe is for the task {recipe.task}. Load it in that widget.")
        return f"Loaded {Path(name).name}. {self._adopt(recipe) or ''}".strip()

    def _copy(self) -> str:
        if (clipboard := QApplication.clipboard()) is not None:
            clipboard.setText(self._python())
        return "Copied. Paste it into napari's console."
