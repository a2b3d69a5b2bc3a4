"""`export`: a matrix for other learning tools, or a model for a search engine."""

import json
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from featmatrix.errors import InputError, unknown
from featmatrix.formats.files import PathLike, assume_encoding, plain_name, read_text
from featmatrix.formats.matrix import FILE_NAME
from featmatrix.formats.matrix_exports import MATRIX_FORMATS
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.output import Staging, file_name, locked, staged
from featmatrix.formats.tables import Source, is_path
from featmatrix.interop.engines import MODEL_FORMATS, Deployment
from featmatrix.learning import Model, load_model
from featmatrix.pipeline.training_columns import columns_of
from featmatrix.pipeline.training_data import built_matrix
from featmatrix.spec import split_list


def export(
    format: str,
    to: PathLike | None = None,
    *,
    matrix: Source = None,
    model: Model | PathLike | None = None,
    features: str | Sequence[str] | None = None,
    feature_names: PathLike | Sequence[str] | None = None,
    store: str | None = None,
    output: PathLike | None = None,
    encoding: str | None = None,
) -> Path:
    """Write a `model` or a `matrix` in another tool's format, `to` a file or into `output`. Returns the path.

    For a model, `feature_names` gives the engine's names for LETOR features 1, 2, 3 …, and `store` is
    Solr's feature store. For a matrix, `features` chooses columns.
    """
    if not isinstance(format, str):
        raise InputError('the format comes first, as in export("csv", "m.csv", matrix=matrix)')
    format = format.lower()
    formats = MATRIX_FORMATS if model is None else MODEL_FORMATS
    if format not in formats:
        if format in MODEL_FORMATS or format in MATRIX_FORMATS:
            hint = "a model: give --model-file" if model is None else "a matrix: leave out --model-file"
            raise InputError(f"the format {format} is for {hint}")
        raise unknown("format", format, formats.entries)
    if model is not None and (matrix is not None or features):
        raise InputError(
            "--matrix and --features are for exporting a matrix, and cannot go with --model-file"
        )
    if model is None and (feature_names or store):
        raise InputError("--feature-names and --store are for exporting a model: give --model-file")
    if to is None and output is None:
        raise InputError("say where to write: give `to` or `output`")

    def target(stem: str) -> Path:
        return Path(to) if to is not None else Path(output or "") / (stem + formats[format].traits["suffix"])

    if model is None and matrix is None:
        matrix = built_matrix(output)
    folder = nullcontext() if to is not None or output is None else locked(output)
    # A converted matrix must not take the place of the last build's.
    inputs = [matrix, model, feature_names, Path(output or "") / FILE_NAME if to is None else None]
    with assume_encoding(encoding), folder, staged(inputs) as staging:
        if model is None:
            rows = read_matrix(matrix)
            _protect(staging, rows.recipe)
            path = target(Path(plain_name(matrix)).stem if is_path(matrix) else "matrix")
            MATRIX_FORMATS[format].function(rows.with_features(columns_of(features, rows)), staging, path)
        else:
            loaded = model if isinstance(model, Model) else load_model(model)
            _protect(staging, loaded.recipe)
            text = MODEL_FORMATS[format].function(
                Deployment(loaded, _engine_names(loaded, feature_names), store)
            )
            staging.write(path := target(f"models/{file_name(loaded.name)}"), text)
    return path


def _protect(staging: Staging, recipe: dict[str, Any]) -> None:
    """What the matrix was built from is an input too."""
    sources = [*recipe.get("inputs", ()), *recipe.get("collection", {}).get("sources", ())]
    staging.protect(Path(recipe.get("folder", ""), path) for path in sources)


def _engine_names(model: Model, given: PathLike | Sequence[str] | None) -> list[str]:
    if given is None:
        return model.features
    if not is_path(given):
        names = [str(name) for name in given]  # type: ignore[union-attr]
    elif "," in str(given) and not Path(str(given)[:255]).exists():
        names = split_list(str(given))
    else:
        names = _names_in(given)
    first = 0 if 0 in model.numbers else 1
    if len(names) <= max(model.numbers) - first:
        raise InputError(f"the model uses feature {max(model.numbers)}, and --feature-names has {len(names)}")
    if len(set(names)) < len(names):
        raise InputError("--feature-names has a name twice")
    return [names[number - first] for number in model.numbers]


def _names_in(path: PathLike) -> list[str]:
    text = read_text(path)
    if not text.lstrip().startswith(("[", "{")):
        return [line.strip() for line in text.splitlines() if line.strip()]
    try:
        found = json.loads(text)
        features = found if isinstance(found, list) else found.get("featureset", found)["features"]
        return [one if isinstance(one, str) else str(one["name"]) for one in features]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise InputError("expected a name on each line, or an engine's JSON list of features", path) from None
