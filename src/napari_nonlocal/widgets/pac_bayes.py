"""The Denoise widget opened at PAC-Bayes, which also says whether its sampler has converged."""

from __future__ import annotations

from typing import Any

from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.denoising.convergence import CONVERGED, sampling_error_of
from napari_nonlocal.denoising.pac_bayes import PACBayes
from napari_nonlocal.widgets.denoise import DenoisePanel
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.runner import Runner

_HELP = "How much the result changes, on a sample, when the chains run four times as long."


class PACBayesPanel(DenoisePanel):
    method_name = PACBayes.name

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.convergence = self.footer.add(Note())
        self.convergence.setToolTip(_HELP)
        self.checker = Runner(self)
        self.checker.failed.connect(lambda error: self.convergence.say(str(error)))
        self.connect_changes(self._check, self.image, self.strength, self.method, self.noise)
        self._check()

    def _check(self) -> None:
        self.checker.cancel()
        self.convergence.say("")
        try:
            job = self.job()
        except ValueError:
            return

        def work(progress: Progress) -> str:
            with start_workers(progress) as workers:
                error = sampling_error_of(job.fit(workers.part(0)), job.stack, workers)
            verdict = "converged" if error < CONVERGED else "raise Steps"
            return f"Sampling error: {error:.1%} of the noise ({verdict})."

        if isinstance(method := job.recipe.method, PACBayes) and method.weight_prior != "discrete":
            self.convergence.say("Measuring the sampling error…")
            self.checker.start(work, self.convergence.say)
