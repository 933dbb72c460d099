"""Rebuilds the prior that the package ships.

    python -m napari_nonlocal.io.general_prior FOLDER OUTPUT.npz

docs/priors.md lists the images that belong in the folder.
"""

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.tiles import whole
from napari_nonlocal.io.priors import examples_in, learn_prior
from napari_nonlocal.patches.pyramid import halved
from napari_nonlocal.tree.dead_leaves import dead_leaves
from napari_nonlocal.tree.prior import PatchPrior

_SIDE = 256
_SCENES_A_PLANE = 3
_PATTERNS = 256


def general_prior(folder: Path) -> PatchPrior:
    """From the folder's planes in grey, halved to lower their noise, and from simulated scenes."""
    planes: list[NDArray[np.float32]] = []
    for example in examples_in(folder):
        for volume in example.open().volumes():
            grey = volume.read(whole(volume.shape)).mean(axis=0, dtype=np.float32)
            planes += [halved(plane, (0, 0)) for frame in grey for plane in frame]
    scenes = [dead_leaves(_SIDE, seed) for seed in range(_SCENES_A_PLANE * len(planes))]
    return learn_prior(planes + scenes, patterns=_PATTERNS, patches=4_000_000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Rebuild the general prior.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    general_prior(arguments.folder).save(arguments.output)
