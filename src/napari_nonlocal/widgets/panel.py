"""What every task's widget is: a form above a bar with Run, Cancel and progress."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any, ClassVar

from magicgui.widgets import PushButton
from qtpy.QtCore import QEvent, QSize, Qt, Signal
from qtpy.QtWidgets import QFrame, QProgressBar, QScrollArea, QVBoxLayout, QWidget

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.widgets.form import Form, Note, Row
from napari_nonlocal.widgets.runner import Runner, Work, is_compiling, notify, working_time

COMPILING = "Compiling for this computer, once after installing…"


@dataclass(frozen=True)
class Task:
    """One press of Run, with the values that the controls had then."""

    work: Work
    finish: Callable[[Any], str | None]
    """Takes the work's result on the GUI thread, and may return a line for the status."""
    sources: Sequence[Any] = ()
    """Deleting one of these layers cancels the work."""


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 0.01):.{2 if seconds < 0.3 else int(seconds < 3)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


class Panel(QWidget):
    """A subclass fills `form`, connects its controls to `refresh`, and defines `prepare`."""

    methods: ClassVar[Registry[Any] | None] = None
    method_name: ClassVar[str] = "auto"
    """The method that the widget opens with: see `method_panels`."""

    started = Signal()
    closed = Signal()
    """The widget has been taken out of the viewer."""

    def __init__(self, napari_viewer: Any, action: str = "Run", tooltip: str = "Start.") -> None:
        super().__init__()
        # napari's proxy would make layers differ from themselves.
        self.viewer = getattr(napari_viewer, "__wrapped__", napari_viewer)
        self.form = Form()
        self.footer = Form()
        """What stays in sight above the buttons, when the form has to scroll."""
        self.status = Note()
        self.progress = QProgressBar()
        self.run_button = PushButton(text=action, tooltip=tooltip)
        self.cancel_button = PushButton(text="Cancel", tooltip="Stop the work.", enabled=False)
        self.runner = Runner(self)
        self._sources: Sequence[Any] = ()
        self._started = 0.0
        self._outcome = ""
        self._watched = ExitStack()
        self._lay_out()
        self.run_button.changed.connect(self.run)
        self.cancel_button.changed.connect(self.cancel)
        self.runner.changed.connect(self._show_state)
        self.runner.failed.connect(self._on_failure)
        self.watch(self.viewer.layers.events.removed, self._on_layer_removed)
        self.destroyed.connect(self._watched.close)

    def prepare(self) -> Task:
        """The work that Run would start, or a ValueError that says what is missing. Be quick."""
        raise NotImplementedError

    def watch(self, emitter: Any, callback: Callable[..., Any]) -> None:
        """Connect to one of napari's events, for as long as the widget is open."""
        emitter.connect(callback)
        self._watched.callback(emitter.disconnect, callback)

    def connect_changes(self, callback: Callable[[], Any], *controls: Any) -> None:
        for control in controls:
            control.changed.connect(callback)

    def refresh(self) -> None:
        """Enable Run if it can work, and otherwise say why not."""
        self._outcome = ""
        self._show_state()

    def run(self) -> None:
        self.attempt(lambda: self.start(self.prepare()))

    def start(self, task: Task) -> None:
        """Run any task under this widget's progress bar and Cancel button."""

        def finish(result: Any) -> None:
            took = duration(working_time() - self._started)
            self._outcome = f"Done in {took}. {task.finish(result) or ''}".strip()

        self._sources, self._started, self._outcome = task.sources, working_time(), ""
        self.started.emit()
        self.runner.start(task.work, finish)

    def cancel(self) -> None:
        if self.runner.busy:
            self._outcome = "Cancelled."
        # Work in the background may hold the compiler, which the run is waiting for.
        for runner in self.findChildren(Runner):
            runner.cancel()

    def attempt(self, action: Callable[[], str | None]) -> None:
        """Do something quick. Its text goes to the status, and its error to a notification."""
        try:
            if (text := action()) and not self.runner.busy:
                self._outcome = text
                self._show_state()
        except (ValueError, OSError) as error:
            self._on_failure(error)

    def sizeHint(self) -> QSize:
        return QSize(340, 640)

    def event(self, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self._watched.close()
            self.cancel()
            self.closed.emit()
        return super().event(event)

    def _lay_out(self) -> None:
        page = QWidget()
        rows = QVBoxLayout(page)
        rows.setContentsMargins(0, 0, 2, 0)
        rows.addWidget(self.form)
        rows.addStretch()
        scroll = QScrollArea()
        scroll.setWidget(page)
        scroll.setWidgetResizable(True)
        # Else a widget that is docked below another gets room for two rows.
        scroll.setMinimumHeight(180)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(320)
        self.progress.hide()
        layout = QVBoxLayout(self)
        buttons = Row(self.run_button, self.cancel_button)
        for part in (scroll, self.footer, self.status, self.progress, buttons):
            layout.addWidget(part)

    def _show_state(self) -> None:
        busy, obstacle = self.runner.busy, ""
        if not busy:
            try:
                self.prepare()
            except ValueError as error:
                obstacle = str(error)
        self.run_button.enabled = not busy and not obstacle
        self.cancel_button.enabled = busy
        self.progress.setVisible(busy)
        self.progress.setValue(round(100 * self.runner.fraction))
        said = " ".join(dict.fromkeys((self._outcome, obstacle))).strip()
        self.status.say(self._activity() if busy else said)

    def _activity(self) -> str:
        if self.runner.stopping:
            return "Stopping…"
        if is_compiling():
            return COMPILING
        done, elapsed = self.runner.fraction, working_time() - self._started
        if done < 0.15 or elapsed < 3:
            return "Working…"
        return f"Working… about {duration(elapsed * (1 - done) / done)} left."

    def _on_failure(self, error: BaseException) -> None:
        self._outcome = str(error)
        self._show_state()
        notify(error)

    def _on_layer_removed(self, event: Any) -> None:
        if any(event.value is source for source in self._sources):
            self.cancel()
            self._sources = ()


def method_panels(panel: type[Panel]) -> Callable[[str], type[Panel]]:
    """A module's `__getattr__`, which gives the manifest a widget under each method's name."""

    def lookup(name: str) -> type[Panel]:
        if panel.methods is None or name not in panel.methods.methods:
            raise AttributeError(f"module {panel.__module__!r} has no attribute {name!r}")
        return type(panel.__name__, (panel,), {"method_name": name})

    return lookup
