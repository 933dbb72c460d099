import os
import shutil
import subprocess
import sys
from pathlib import Path

import napari_nonlocal

# Under the workqueue layer, two parallel kernels at once abort the process.
SCRIPT = """
import os, threading, time, numpy as np
from napari.layers import Labels

# Only now, as napari itself needs a home.
os.environ["HOME"] = os.environ["XDG_CACHE_HOME"] = os.path.abspath("napari_nonlocal/__pycache__")
import napari_nonlocal as nl

def denoise():
    for _ in range(3):
        result = nl.denoise(np.random.default_rng(0).normal(size=(512, 512)), method="nl_means")
    print(nl.__file__, result.std() < 0.5)

labels = Labels(np.arange(2**16, dtype=np.int32).reshape(256, 256))
run = threading.Thread(target=denoise)
run.start()
while run.is_alive():
    labels.refresh()
    time.sleep(0.05)
"""


def test_a_read_only_install_runs_beside_labels_under_the_workqueue_layer(tmp_path):
    """Both in one process, as it has to compile."""
    package = tmp_path / "napari_nonlocal"
    source = Path(napari_nonlocal.__file__).parent
    shutil.copytree(source, package, ignore=shutil.ignore_patterns("__pycache__"))
    # Permissions would not stop root, but a file in place of each folder does.
    for marker in package.rglob("__init__.py"):
        (marker.parent / "__pycache__").touch()
    environment = os.environ | {"NUMBA_THREADING_LAYER": "workqueue", "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-c", SCRIPT]
    ran = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.strip() == f"{package / '__init__.py'} True", ran.stderr
