"""The `napari-nonlocal` command."""

import click


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="napari-nonlocal")
def main() -> None:
    """Denoise, inpaint and reconstruct surfaces, by non-local methods."""


@main.command()
def demo() -> None:
    """Open napari with a noisy sample, ready to denoise."""
    from napari_nonlocal.widgets.demo import run_demo

    run_demo()
