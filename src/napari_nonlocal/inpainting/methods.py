"""The inpainting methods, by name."""

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.inpainting.auto import InpaintAuto
from napari_nonlocal.inpainting.base import Inpainter
from napari_nonlocal.inpainting.epll import InpaintEPLL
from napari_nonlocal.inpainting.exemplar import Exemplar
from napari_nonlocal.inpainting.nl_bayes import InpaintNLBayes
from napari_nonlocal.inpainting.ple import InpaintPLE
from napari_nonlocal.inpainting.tree_prior import InpaintTreePrior
from napari_nonlocal.inpainting.variational import Variational

METHODS: Registry[Inpainter] = Registry(
    "inpaint",
    InpaintAuto,
    Exemplar,
    Variational,
    InpaintNLBayes,
    InpaintTreePrior,
    InpaintPLE,
    InpaintEPLL,
)
