import re

import numpy as np
import pytest

import napari_nonlocal as nl
from napari_nonlocal.io.tasks import TASKS

MODEL = nl.NoiseModel(0.5, -3.0, floor=1.0, correlation=((1, 0.25), (0.5, 0.125)))
RECIPE = nl.Recipe(
    method=nl.NLMeans(patch_size=3), axes="cyx", spacing=[2, 1], noise=[MODEL, 9], strength=1.5
)
FIRST_FORMAT = """
format = 1
task = "denoise"
method = "nl_means"
axes = "CYX"
spacing = [2.0, 1.0]
strength = 1.5
seed = 0
noise = [{slope = 0.5, intercept = -3.0, floor = 1.0, correlation = [[1, 0.25], [0.5, 0.125]]}, 9]

[settings]
patch_size = 3
"""


def test_the_first_format_still_opens():
    assert nl.Recipe.parse(FIRST_FORMAT) == RECIPE


def test_a_recipe_reads_back_for_every_method():
    recipes = [nl.Recipe(task, name) for task in TASKS for name in TASKS[task].methods.methods]
    for recipe in (*recipes, RECIPE, nl.Recipe(noise=MODEL), nl.Recipe(noise=[MODEL, MODEL])):
        assert nl.Recipe.parse(recipe.text()) == recipe


def test_a_recipe_as_windows_users_type_it(tmp_path):
    typed = FIRST_FORMAT.replace("method", "Method").replace("nl_means", "NL_Means")
    (tmp_path / "r.toml").write_text(typed.replace("patch_", "Patch-"), "utf-8-sig", newline="\r\n")
    assert nl.Recipe.load(tmp_path / "r.toml") == RECIPE


def test_auto_leaves_a_key_to_each_file():
    assert (
        nl.Recipe.parse('format = 1\naxes = "auto"\nspacing = "auto"\nnoise = "Auto"')
        == nl.Recipe()
    )


def test_a_prior_moves_with_its_recipe(tmp_path):
    nl.Recipe(prior=tmp_path / "old/priors/a.npz").save(tmp_path / "old/r.toml")
    (tmp_path / "old").rename(tmp_path / "new")
    assert nl.Recipe.load(tmp_path / "new/r.toml").prior == tmp_path / "new/priors/a.npz"


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("format = 1", "format = 2", "format 2"),
        ("format = 1", "", "format = 1"),
        ("format = 1", 'format = "1"', "not format = '1'"),
        ("patch_size", "strength", "Move its line above [settings]"),
        ("seed = 0", r'prior = "C:\Users"', "single quotes"),
        ("strength", "strenght", "'strenght' is no key. Did you mean 'strength'"),
        ("1.5", "-1", "strength must be"),
        ("1.5", "1,5", "line 7"),
        ("seed = 0", "seed = 0\nSeed = 1", "given twice"),
        ("nl_means", "median", "'median' is no method"),
        ('"denoise"', "3", "3 is no task"),
        ("CYX", "CYW", "axes must be"),
        ("[2.0, 1.0]", "2", "spacing must be"),
        ("slope", "gain", "'gain' is no key of a noise model"),
        ("slope = 0.5", 'slope = "a"', "noise has a bad value"),
        ("patch_size = 3", "patch_size = 3.5", "patch_size must be"),
        ("patch_size", "preset", "'preset' is no setting of nl_means"),
    ],
)
def test_a_mistake_is_named(tmp_path, old, new, named):
    (tmp_path / "r.toml").write_text(FIRST_FORMAT.replace(old, new))
    with pytest.raises(ValueError, match=f"r.toml: .*{re.escape(named)}"):
        nl.Recipe.load(tmp_path / "r.toml")


def test_the_python_call_gives_the_recipes_result(noisy):
    names = {"stack": noisy(2, 40, 40)}
    exec(RECIPE.python("stack"), names)
    np.testing.assert_array_equal(names["result"], nl.run_recipe(RECIPE, names["stack"]))
    assert not np.array_equal(names["result"], nl.denoise(names["stack"], method="nl_means"))


@pytest.mark.parametrize("mask", ["hot_pixels", "Saturated", 4095, "nan", "mask.npy"])
def test_a_recipe_names_its_mask(noisy, tmp_path, mask):
    image = noisy(40, 40).astype(np.float32)
    image[9, 9] = np.nan if mask == "nan" else 4095
    np.save(tmp_path / "mask.npy", image > 4000)
    recipe = nl.Recipe.parse(f"format = 1\ntask = 'inpaint'\nmask = {mask!r}", tmp_path)
    output = nl.run_recipe(recipe, image, tmp_path / "out.tif")
    names = {"image": image}
    exec(nl.Recipe.load(output).python(), names)
    np.testing.assert_array_equal(nl.read_image(output).data, names["result"])
    assert names["result"][9, 9] < 300
    assert (names["result"] != image).sum() == 1
