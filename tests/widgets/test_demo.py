import imageio.v3 as iio
import napari
from click.testing import CliRunner

from napari_nonlocal.cli.main import main
from napari_nonlocal.widgets import demo


def test_without_a_display_the_demo_writes_a_picture(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("QT_QPA_PLATFORM", "no such display")
    ran = CliRunner().invoke(main, ["demo"])
    assert demo.PICTURE.name in ran.output
    picture = iio.imread(demo.PICTURE)[100:300, :, 0].astype(float)
    before, after = (
        abs(part[1:] - part[:-1]).mean() for part in (picture[:, 50:300], picture[:, 400:650])
    )
    assert after < before / 4


def test_with_a_display_the_demo_shows_a_sample_and_its_result(window, qtbot, monkeypatch):
    monkeypatch.setattr(napari, "Viewer", lambda: window)
    monkeypatch.setattr(napari, "run", lambda: None)
    demo.open_viewer()
    qtbot.waitUntil(lambda: "nuclei denoised" in window.layers, timeout=300_000)
    assert len(window.window.dock_widgets) == 1
