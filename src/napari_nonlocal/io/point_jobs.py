"""A recipe on one cloud of points."""

import filecmp
import os
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_nonlocal.core.whole_files import UNFINISHED
from napari_nonlocal.core.workers import Progress
from napari_nonlocal.io.fingerprints import digest, fingerprint
from napari_nonlocal.io.meshes import write_surface
from napari_nonlocal.io.points import PointCloud, denoised_features, read_points, write_points
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.records import made_from, recorded_beside, time_series
from napari_nonlocal.io.storage import check_apart, check_free
from napari_nonlocal.io.tasks import TASKS
from napari_nonlocal.surfaces.inputs import NORMAL_NAMES, points_and_normals
from napari_nonlocal.surfaces.results import Surface


def run_on_points(
    recipe: Recipe,
    source: Any,
    output: Path | None,
    *,
    overwrite: bool,
    progress: Progress | None,
    threads: int | None,
) -> Any:
    """As `run_recipe`."""
    task, path = TASKS[recipe.task], Path(source) if isinstance(source, str | os.PathLike) else None
    cloud = _cloud(source) if path is None else read_points(path)
    if output is not None:
        job = digest(recipe.text(), fingerprint((cloud.points, cloud.features)), cloud.unit)
        if made_from(output) == job:
            return output
        if output.suffix.lower() not in task.outputs:
            raise ValueError(f"{output.name} must end in one of {', '.join(task.outputs)}.")
        check_apart([output, *time_series(output)], [path])
        earlier = [output, *(time_series(output) if made_from(output) else ())]
        for each in earlier:
            check_free(each, overwrite)
    result = task.function(
        cloud.points,
        normals=cloud.normals,
        method=recipe.method,
        progress=progress,
        threads=threads,
    )
    if output is None:
        return result
    output.parent.mkdir(parents=True, exist_ok=True)
    # A surface over time is many files, whose names are known only once they are written.
    with tempfile.TemporaryDirectory(UNFINISHED, ".", output.parent) as folder:
        _write(Path(folder, output.name), result, cloud)
        moves = {draft: output.with_name(draft.name) for draft in Path(folder).iterdir()}
        for draft, target in moves.items():
            if not (target.is_file() and filecmp.cmp(draft, target, shallow=False)):
                check_free(target, overwrite)
        with recorded_beside(output, recipe.text(), job):
            for draft, target in moves.items():
                draft.replace(target)
            for outdated in set(earlier) - set(moves.values()) if overwrite else ():
                outdated.unlink(missing_ok=True)
    return output


def _cloud(source: Any) -> PointCloud:
    import pandas as pd

    if isinstance(source, PointCloud):
        return source
    points, normals = points_and_normals(source, None)
    features = pd.DataFrame(getattr(source, "features", None))
    if normals.any():
        # A layer's transform has turned them.
        features = features.assign(**dict(zip(NORMAL_NAMES, normals.T, strict=True)))
    return PointCloud(points, features, tuple("tzyx"[-points.shape[1] :]))


def _write(path: Path, result: Any, cloud: PointCloud) -> None:
    if isinstance(result, Surface):
        write_surface(path, result)
    else:
        features = denoised_features(cloud.features, result).assign(outlier=result.outliers)
        write_points(path, replace(cloud, points=result.points, features=features))
