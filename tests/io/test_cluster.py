"""Against real scheduler and worker processes, which listen on loopback only."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import numpy as np
import pytest
from click.testing import CliRunner
from distributed import Client

import napari_nonlocal as nl
from napari_nonlocal.cli.main import main
from napari_nonlocal.core.cores import awaiting_cluster, claim_cores, usable_cores
from napari_nonlocal.io import block_store

RECIPE = nl.Recipe(method="nl_means")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    meeting = str(folder / "scheduler.json")
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)]
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *loopback, "--scheduler-file", meeting]
        )
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        with Client(scheduler_file=meeting, set_as_default=False, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_task_keeps_to_the_threads_of_its_worker(cluster):
    assert cluster[0].submit(usable_cores).result() == 1


@pytest.mark.usefixtures("small_blocks")
def test_the_callers_client_computes_a_lazy_result(cluster, noisy):
    image, mask = noisy(90, 400), np.zeros((90, 400), bool)
    mask[30, 100:300] = True
    with cluster[0].as_current():
        result = nl.denoise(da.from_array(image, 70).persist(), method="nl_means").persist()
        filled, result = da.compute(nl.inpaint(result, mask), result)
    assert np.std(result - nl.denoise(image, method="nl_means")) < 0.1
    np.testing.assert_array_equal(filled, nl.inpaint(result, mask))


def test_a_batch_goes_on_past_a_corrupt_file(cluster, noisy, tmp_path):
    for seed in range(3):
        np.save(tmp_path / f"{seed}.npy", noisy(40, 40, seed=seed))
    (tmp_path / "cut.npy").touch()
    line = ["denoise", str(tmp_path), "-o", str(tmp_path / "out"), "-m", "nl_means"]
    result = CliRunner().invoke(main, [*line, "--scheduler", cluster[0].scheduler.address])
    assert result.exit_code == 1
    assert "cut.npy cannot be read" in result.stderr
    for name in ("0.npy", "1.npy", "2.npy"):
        expected = nl.run_recipe(RECIPE, tmp_path / name)
        np.testing.assert_array_equal(np.load(tmp_path / "out" / name), expected)


def test_a_job_outlives_a_killed_worker(cluster, noisy, tmp_path, monkeypatch):
    client, workers = cluster
    monkeypatch.setattr(block_store, "PLANE_BLOCK", 1)
    movie = noisy(24, 60, 300)
    movie[-1] = 0
    nl.write_image(tmp_path / "a.tif", nl.CalibratedImage(movie, "TYX"))

    def kill_one(done):
        if done > 0.3:
            workers[0].kill()

    source = nl.read_image(tmp_path / "a.tif", lazy=True)
    output = nl.run_recipe(RECIPE, source, tmp_path / "a.zarr", client=client, progress=kill_one)
    saved, expected = nl.read_image(output), nl.run_recipe(RECIPE, tmp_path / "a.tif")
    assert len(client.nthreads()) == 1
    np.testing.assert_array_equal(saved.data, expected)
    np.testing.assert_allclose(saved.coarser[0][5, 0, 0], expected[5, :2, :2].mean(), rtol=1e-6)


def test_a_task_that_awaits_the_cluster_holds_up_no_other():
    def claim():
        with claim_cores(1, limit=1) as cores:
            return cores

    with ThreadPoolExecutor(1) as pool, claim_cores(1, limit=1), awaiting_cluster():
        assert pool.submit(claim).result(timeout=30) == 1
