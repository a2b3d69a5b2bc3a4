"""`last-training.json`: which models and runs the last training wrote, and from which matrix."""

import json
import os
from pathlib import Path
from typing import Any

from featmatrix import __version__
from featmatrix.formats.files import PathLike, fingerprint
from featmatrix.formats.output import Staging

RECORD_NAME = "last-training.json"
_BUILT = "matrix.parquet"


def write_record(staging: Staging, output: Path, matrices: list[PathLike], facts: dict[str, Any]) -> None:
    """Add the record to the files already staged, with their fingerprints."""
    known = {str(Path(path).resolve()): fingerprint(path) for path in matrices}
    record = {
        "matrix": next(iter(known), None),
        "matrix_fingerprint": next(iter(known.values()), None),
        "matrices": known,
        **facts,
        "featmatrix": __version__,
        "fingerprints": {
            os.path.relpath(target, output.resolve()): fingerprint(staged) for staged, target in staging.moves
        },
        "built_matrix": known.get(str((output / _BUILT).resolve())) or fingerprint(output / _BUILT),
    }
    origins = {
        one: record["matrix_fingerprint"]
        for path, one in record["fingerprints"].items()
        if path.endswith(".run")
    }
    record["origins"] = _origins(output) | origins
    staging.write(output / RECORD_NAME, json.dumps(record, indent=1) + "\n")


def _origins(output: Path) -> dict[str, str | None]:
    """For the fingerprint of each run that any training wrote here, that of its matrix."""
    try:
        return dict(json.loads((output / RECORD_NAME).read_bytes())["origins"])
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def matrix_behind(run: PathLike) -> str | None:
    origins = _origins(Path(run).resolve().parent.parent)
    return origins.get(fingerprint(run)) if origins else None


def last_training(output: PathLike) -> dict[str, Any] | None:
    """The record, or None if there is none, or if the matrix or the files written have changed since.

    `models`, `runs` and the runs in `parts` (by part, then by name) are relative to `output`.
    """
    folder = Path(output)
    try:
        record: dict[str, Any] = json.loads((folder / RECORD_NAME).read_bytes())
        built = fingerprint(folder / _BUILT)
        # The folder's own matrix is known by its content, so the folder may be moved.
        files = {path: known for path, known in record["matrices"].items() if known != built}
        files |= {str(folder / path): known for path, known in record["fingerprints"].items()}
        if built != record["built_matrix"] or any(
            fingerprint(path) != known for path, known in files.items()
        ):
            return None
        return record | {"matrix": str(folder / _BUILT)} if record["matrix_fingerprint"] == built else record
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        return None
