"""The reference tables, made from the registries: for `featmatrix features`, and for the manual."""

import importlib
import inspect
import textwrap
from collections.abc import Sequence

from featmatrix.errors import unknown
from featmatrix.report.tables import Table, render

_REGISTRIES = {
    "scorers": (
        "Scorers: each is a search model, a first stage and a feature",
        "retrieval.models",
        "SCORERS",
    ),
    "features": ("Other features", "features.columns", "FEATURES"),
    "sets": ("Sets of features", "features.sets", "SETS"),
    "learners": ("Learners", "learning", "LEARNERS"),
    "measures": ("Measures", "evaluation", "MEASURES"),
    "fusion": ("Fusion methods", "retrieval.fusion", "FUSIONS"),
}


def reference_table(kind: str) -> Table:
    if kind not in _REGISTRIES:
        raise unknown("list", kind, _REGISTRIES)
    title, module, name = _REGISTRIES[kind]
    registry = getattr(importlib.import_module(f"featmatrix.{module}"), name)
    if isinstance(registry, dict):
        rows = [[key, " ".join(str(inspect.getdoc(one)).split())] for key, one in registry.items()]
    else:
        rows = [
            [entry.usage, entry.summary] for entry in sorted(registry, key=lambda one: one.name.casefold())
        ]
    return Table(["name and parameters", "meaning"], rows, title)


def listing(kinds: Sequence[str], format: str) -> str:
    tables = [reference_table(kind) for kind in kinds]
    if format == "markdown":  # The meanings are Markdown already, and must not be escaped.
        blocks = [
            [f"## {table.title}", "", "| " + " | ".join(table.columns) + " |", "| --- | --- |"]
            + [f"| `{usage}` | {str(meaning).replace('|', '&#124;')} |" for usage, meaning in table.rows]
            for table in tables
        ]
    elif format == "table":
        indent = {"initial_indent": " " * 6, "subsequent_indent": " " * 6}
        blocks = [
            [table.title, ""]
            + [f"  {usage}\n{textwrap.fill(str(meaning), 100, **indent)}" for usage, meaning in table.rows]  # type: ignore[arg-type]
            for table in tables
        ]
    else:
        return render(tables, format)
    return "\n\n".join("\n".join(block) for block in blocks) + "\n"
