"""One table value, shown in a terminal or written as CSV, JSON, Markdown or LaTeX."""

import json
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

from featmatrix.formats.tables import csv_cell
from featmatrix.spec import Registry

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Figure:
    """A number that people see as `text`, followed by a mark. Programs get the number."""

    value: float
    text: str
    mark: str = ""


Cell: TypeAlias = str | int | float | Figure | None
"""A float is shown at four decimals. None and NaN are empty."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    title: str = ""
    notes: Sequence[str] = ()

    def is_numeric(self, column: int) -> bool:
        return not any(isinstance(row[column], str) for row in self.rows)

    def to_frame(self) -> "pd.DataFrame":
        """The numbers at full precision."""
        import pandas as pd

        return pd.DataFrame([[_value(cell) for cell in row] for row in self.rows], columns=list(self.columns))


def signed(value: float, mark: str = "") -> Figure:
    return Figure(value, "" if math.isnan(value) else f"{value:+z.4f}", mark)


def p_value(value: float, mark: str = "") -> Figure:
    return Figure(value, "<0.0001" if value < 0.00005 else cell_text(value), mark)


def _value(cell: Cell) -> str | int | float | None:
    return cell.value if isinstance(cell, Figure) else cell


def cell_text(cell: Cell) -> str:
    """What a person sees, but for the mark. Control characters are spelled out."""
    if isinstance(cell, Figure):
        return cell.text
    if isinstance(cell, float):
        return "" if math.isnan(cell) else f"{cell:z.4f}"
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", _spelled_out, "" if cell is None else str(cell))


def _spelled_out(character: re.Match[str]) -> str:
    return " " if character[0].isspace() else f"\\x{ord(character[0]):02x}"


def cell_mark(cell: Cell) -> str:
    return cell.mark if isinstance(cell, Figure) else ""


FORMATS: Registry[str] = Registry("format")


def render(tables: Table | Sequence[Table], format: str = "table") -> str:
    """The text of some tables, ending with a newline."""
    return FORMATS[format].function([tables] if isinstance(tables, Table) else tables)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    return sum(0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def _aligned(table: Table, escape: Callable[[str], str] = str) -> list[list[str]]:
    """The header and the rows, each column padded to one width. Marks hang to the right of the figures."""
    columns = []
    for at, name in enumerate(table.columns):
        cells = [name, *(row[at] for row in table.rows)]
        mark_width = max(len(cell_mark(cell)) for cell in cells)
        texts = [escape(cell_text(cell)) + cell_mark(cell).ljust(mark_width) for cell in cells]
        width, is_numeric = max(map(_width, texts)), table.is_numeric(at)
        pads = (" " * (width - _width(text)) for text in texts)
        columns.append(
            [pad + text if is_numeric else text + pad for pad, text in zip(pads, texts, strict=True)]
        )
    return [list(row) for row in zip(*columns, strict=True)]


def _paragraphs(blocks: Sequence[Sequence[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in blocks if lines) + "\n"


@FORMATS.register("table")
def _terminal(tables: Sequence[Table]) -> str:
    """Aligned columns. No line is wrapped and no figure is cut, whatever the terminal's width."""

    def lines(table: Table) -> list[str]:
        header, *rows = _aligned(table)
        grid = ["  ".join(row).rstrip() for row in [header, ["-" * _width(name) for name in header], *rows]]
        return [*map(cell_text, filter(None, [table.title])), *grid, *map(cell_text, table.notes)]

    return _paragraphs([lines(table) for table in tables])


def _rounded(cell: Cell) -> str | int | float | None:
    value = _value(cell)
    if not isinstance(value, float):
        return value if value is None or isinstance(value, str) else int(value)
    is_tiny_p = isinstance(cell, Figure) and cell.text.startswith("<")
    return None if not math.isfinite(value) else float(f"{value:.1e}" if is_tiny_p else f"{value:z.4f}")


@FORMATS.register("csv")
def _csv(tables: Sequence[Table]) -> str:
    """Plain values, with no text that a spreadsheet would run."""

    def text(cell: Cell) -> str:
        value = _value(cell)
        if isinstance(value, str):
            return csv_cell(value)
        return str(_rounded(cell)) if cell_text(cell).startswith("<") else cell_text(value)

    return _paragraphs([[",".join(map(text, row)) for row in [t.columns, *t.rows]] for t in tables])


@FORMATS.register("json")
def _json(tables: Sequence[Table]) -> str:
    """A list of records; for several tables, an object of such lists under their titles."""
    records = {
        t.title: [dict(zip(t.columns, map(_rounded, row), strict=True)) for row in t.rows] for t in tables
    }
    return json.dumps(records if len(tables) > 1 else records[tables[0].title], indent=2) + "\n"


def _markdown_text(text: str) -> str:
    # An underscore inside a word, and a < before a digit or a blank, mean nothing in Markdown.
    return re.sub(r"[\\`*|\[\]~$&>]|<(?![\d ])|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", text)


@FORMATS.register("markdown")
def _markdown(tables: Sequence[Table]) -> str:
    """GitHub's tables."""
    blocks: list[list[str]] = []
    for table in tables:
        header, *rows = _aligned(table, _markdown_text)
        rule = ["-" * max(_width(name) - 1, 2) + "-:"[table.is_numeric(at)] for at, name in enumerate(header)]
        blocks.append([f"**{_markdown_text(cell_text(table.title))}**"] if table.title else [])
        blocks.append(["| " + " | ".join(row) + " |" for row in [header, rule, *rows]])
        blocks.append([_markdown_text(cell_text(note)) for note in table.notes])
    return _paragraphs(blocks)


_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[]*"}  # After \\ they would be its arguments.
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "†": r"$^\dagger$", "‡": r"$^\ddagger$"}
    | {"Σ": r"$\Sigma$", "α": r"$\alpha$", "…": r"\ldots{}", "×": r"$\times$", "±": r"$\pm$"}
)


def _latex_text(cell: Cell) -> str:
    text = (cell_text(cell) + cell_mark(cell)).translate(_LATEX)
    return text.replace("--", "-{}-") if isinstance(cell, str) else re.sub(r"-(?=\d)", "$-$", text)


@FORMATS.register("latex")
def _latex(tables: Sequence[Table]) -> str:
    """`table` environments that need no package."""

    def lines(table: Table) -> list[str]:
        header, *rows = (" & ".join(map(_latex_text, row)) + r" \\" for row in [table.columns, *table.rows])
        caption = " ".join(filter(None, [table.title and table.title.rstrip(".") + ".", *table.notes]))
        return [
            r"\begin{table}",
            r"\centering",
            *([rf"\caption{{{_latex_text(caption)}}}"] if caption else []),
            r"\begin{tabular}{"
            + "".join("lr"[table.is_numeric(at)] for at in range(len(table.columns)))
            + "}",
            *(r"\hline", header, r"\hline", *rows, r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]

    return _paragraphs([lines(table) for table in tables])
