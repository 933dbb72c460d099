"""Writes docs/reference.md from the public names, their docstrings and the methods' settings."""

import inspect
from pathlib import Path

import napari_nonlocal as nl
from napari_nonlocal.core.settings import Method, settings_of
from napari_nonlocal.io.tasks import TASKS

PAGE = Path(__file__).parent.parent / "docs" / "reference.md"
INTRODUCTION = """# Python reference

Everything here is imported from `napari_nonlocal`, and `help` on a name gives its parameters. A
`method` is a name, or an instance of its class. Settings have the same names in recipes, and with
dashes on [the command line](command-line.md). A default of None is chosen from the data.

Long functions take `threads`, and a `progress` hook that is called with the fraction done. Raise
`Cancelled` in the hook to stop."""


def summary(thing):
    return inspect.getdoc(thing).partition("\n\n")[0].replace("\n", " ")


def call(name, function):
    signature = inspect.signature(function)
    kept = [
        parameter.replace(annotation=parameter.empty)
        for parameter in signature.parameters.values()
        if parameter.name not in ("progress", "threads")
    ]
    return f"{name}{inspect.Signature(kept)}".replace(", *)", ")")


def method_section(method):
    text = f"### `{method.name}`: `{method.__name__}`\n\n{summary(method)}"
    if settings := settings_of(method):
        text += "\n\n| Setting | Default | Allowed | Meaning |\n| --- | --- | --- | --- |"
    for each in settings:
        text += f"\n| `{each.name}` | {each.default!r} | {each.allowed()} | {each.help} |"
    return text


def text():
    public = {name: getattr(nl, name) for name in nl.__all__}
    functions = [
        f"| `{call(name, thing)}` | {summary(thing)} |"
        for name, thing in public.items()
        if inspect.isfunction(thing)
    ]
    classes = [
        f"| `{name}` | {summary(thing)} |"
        for name, thing in public.items()
        if inspect.isclass(thing) and not issubclass(thing, Method)
    ]
    parts = [INTRODUCTION]
    for title, rows in (("Functions", functions), ("Classes", classes)):
        parts += [f"## {title}", "\n".join(["| Name | Purpose |", "| --- | --- |", *rows])]
    for task in ("denoise", "inpaint", "surface"):
        parts.append(f"## Methods of `{TASKS[task].function.__name__}`")
        parts += map(method_section, TASKS[task].methods.methods.values())
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(text(), encoding="utf-8")
