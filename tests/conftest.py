"""Lets the widgets be tested with or without a display, and leaves the user's settings alone."""

import contextlib
import os
import threading
import warnings
from unittest.mock import Mock

import pytest

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ["NAPARI_CONFIG"] = ""

try:
    import qtpy.QtWidgets  # noqa: F401
except ImportError as error:
    # A bare Linux server lacks the system libraries that Qt's wheels load.
    warnings.warn(f"The widgets are not tested, as Qt does not load: {error}", stacklevel=1)
    collect_ignore = ["widgets"]
else:
    pytest_plugins = ["pytestqt.plugin"]


@pytest.fixture
def notifications():
    """The messages that napari has been asked to show."""
    from napari.utils.notifications import notification_manager

    messages = []

    def receive(notification):
        messages.append(notification.message)

    notification_manager.notification_ready.connect(receive)
    yield messages
    notification_manager.notification_ready.disconnect(receive)


@pytest.fixture(scope="session")
def plugins():
    from npe2 import PluginManager

    PluginManager.instance().discover()


@pytest.fixture
def viewer(qapp, plugins):
    """napari's model of a viewer, without a window: enough for a widget, and far quicker."""
    from napari.components import ViewerModel

    return ViewerModel()


@pytest.fixture
def window(qapp, monkeypatch):
    """A whole napari viewer, not shown."""
    import napari
    from napari._vispy.utils import gl

    if qapp.platformName() == "offscreen":
        # There is no OpenGL context to ask.
        monkeypatch.setattr(
            gl, "gl", Mock(GL_EXTENSIONS="", glGetParameter=lambda key: key and 2048)
        )
    opened = napari.Viewer(show=False)
    yield opened
    with contextlib.suppress(RuntimeError):  # The test has closed the window.
        opened.close()


@pytest.fixture
def open_panel(viewer, qtbot):
    """open_panel(PanelClass) docks a widget on `viewer`. No thread may outlive it."""
    from qtpy.QtWidgets import QWidget

    dock, panels = QWidget(), []

    def open_panel(panel_class):
        panels.append(panel_class(viewer))
        panels[-1].setParent(dock)
        return panels[-1]

    yield open_panel
    for panel in panels:
        panel.setParent(None)
    qtbot.waitUntil(
        lambda: not any(each.name.startswith("nonlocal") for each in threading.enumerate()),
        timeout=60_000,
    )


@pytest.fixture
def press_run(qtbot):
    """press_run(panel) clicks Run, and waits until the work has ended."""

    def press_run(panel):
        assert panel.run_button.enabled, panel.status.text()
        panel.run_button.native.click()
        qtbot.waitUntil(lambda: not panel.runner.busy, timeout=300_000)

    return press_run
