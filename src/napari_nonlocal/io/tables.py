"""Text tables of coordinates, as localisation software and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

_BLANKS = r"\s+"
_SEPARATORS = ("\t", ";", "|", ",", _BLANKS)
_HEAD_LINES, _HEAD_CHARACTERS = 500, 2**18
_COORDINATE = re.compile(
    r"(?:(?:position|pos|centroid)[ _.]?)?(?P<axis>[xyzt]|time|axis-\d)"
    r"(?:[ _]*[\[(](?P<bracketed>[^\])]*)[\])]|[ _]?(?P<suffixed>[nuµμm]m))?",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_COMMENT = re.compile(r'(?m)^[ \t"]*(#(?![A-Z/0]+[!?]|N/A)|//).*$')
"""A spreadsheet's errors, such as #DIV/0!, are values."""
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+"
_SURPLUS = "\0"


class Coordinate(NamedTuple):
    column: str
    unit: str | None


def coordinates(columns: list[str]) -> dict[str, Coordinate]:
    """The columns that hold coordinates, by axis: "x", "y", "z", "t" or napari's "axis-0"."""
    found: dict[str, Coordinate] = {}
    for column in columns:
        if match := _COORDINATE.fullmatch(column):
            axis = match["axis"].lower().replace("time", "t")
            if axis in found and axis != "t":
                raise ValueError(
                    f"Both {found[axis].column!r} and {column!r} give {axis}. Rename one."
                )
            found.setdefault(axis, Coordinate(column, match["bracketed"] or match["suffixed"]))
    return found


def read_table(path: Path) -> pd.DataFrame:
    """The rows under the line that names x and y. An XYZ file needs no such line."""
    import pandas as pd

    text = path.read_text("utf-8-sig", errors="replace")
    head = text[:_HEAD_CHARACTERS].split("\n")[:_HEAD_LINES]
    first, separator, names = _header(head, numbers_suffice=path.suffix.lower() == ".xyz")
    body = _COMMENT.sub("", text[sum(len(line) + 1 for line in head[:first]) :])
    del text
    try:
        table = pd.read_csv(
            io.BytesIO(body.encode()),
            sep=separator,
            names=[*names, _SURPLUS],
            index_col=False,
            skipinitialspace=True,
            low_memory=False,
        ).dropna(how="all")
    except pd.errors.ParserError as error:
        raise ValueError(f"The rows do not match the header. {str(error).strip()}") from None
    if table.pop(_SURPLUS).notna().any():
        raise ValueError(
            "Some rows have more values than the header has names. "
            "With decimal commas, separate the values by semicolons or tabs."
        )
    table = table.reset_index(drop=True)
    places = [found.column for found in coordinates(names).values()]
    commas_are_decimal = _commas_are_decimal(table[places], separator)
    for name in names:
        if name.startswith("column ") and table[name].isna().all():
            del table[name]
        elif commas_are_decimal and not pd.api.types.is_numeric_dtype(table[name]):
            pointed = table[name].astype(str).str.replace(",", ".")
            numbers = pd.to_numeric(pointed, errors="coerce")
            if numbers.count() == table[name].count():
                table[name] = numbers
            elif name in places:
                # So that `numbers_in` names the value that is at fault.
                table[name] = numbers.astype(object).fillna(table[name])
    return table


def _commas_are_decimal(places: pd.DataFrame, separator: str) -> bool:
    """Not beside decimal points, nor in a CSV file where each could part thousands."""
    texts = places.select_dtypes(exclude="number").stack().dropna().astype(str)
    if texts.str.contains(r"\d\.\d").any() or (places.select_dtypes("number") % 1).any(axis=None):
        return False
    return separator != "," or not texts[texts.str.contains(",")].str.fullmatch(_THOUSANDS).all()


def numbers_in(table: pd.DataFrame, column: str) -> np.ndarray:
    """A column as finite float64, or a ValueError that points at the first other value."""
    import pandas as pd

    numbers = pd.to_numeric(table[column], errors="coerce").to_numpy(np.float64)
    if len(bad := np.flatnonzero(~np.isfinite(numbers))):
        value = table[column].iloc[bad[0]]
        found = "no value" if pd.isna(value) else repr(str(value)[:40])
        raise ValueError(
            f"Point {bad[0] + 1} has {found} under {column!r}. "
            "Give plain numbers, with one kind of decimal mark and no thousands separators, "
            "or remove the row."
        )
    return numbers


def _header(lines: list[str], numbers_suffice: bool) -> tuple[int, str, list[str]]:
    """The number of lines before the rows, the separator, and a distinct name for each column."""
    for number, line in enumerate(lines):
        for separator in _SEPARATORS:
            names = _fields(line.lstrip("#/ "), separator)
            axes = coordinates(names).keys()
            if axes >= {"x", "y"} or axes >= {"axis-0", "axis-1"}:
                distinct = [
                    name if name and name not in names[:place] else f"column {place + 1}"
                    for place, name in enumerate(names)
                ]
                return number + 1, separator, distinct
            values = _fields(line.rstrip("\t;, "), separator)
            if numbers_suffice and len(values) >= 3 and all(map(_NUMBER.fullmatch, values)):
                others = (f"column {place + 1}" for place in range(3, len(values)))
                return number, separator, ["x", "y", "z", *others]
    raise ValueError(
        "No line names the columns x and y. Add a header such as x,y,z, and save as UTF-8 text."
    )


def _fields(line: str, separator: str) -> list[str]:
    if separator == _BLANKS:
        # A unit in brackets belongs to the name before it.
        pattern = r'"[^"]*"|\S+(?: [\[(][^\])]*[\])])?'
        return [field.strip('"') for field in re.findall(pattern, line[:100_000])]
    reader = csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True)
    return [field.strip() for field in next(reader)]
