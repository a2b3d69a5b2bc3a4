"""`run`: a whole experiment, from flags or from a TOML file with the same keys."""

import tomllib
from collections.abc import Iterator, Mapping
from contextlib import chdir
from dataclasses import fields
from pathlib import Path
from typing import Any

from featmatrix.errors import InputError, unknown
from featmatrix.evaluation.names import resolve
from featmatrix.features.columns import FEATURES, SCORERS
from featmatrix.formats.documents import datasets
from featmatrix.formats.files import assume_encoding, read_text
from featmatrix.formats.output import locked
from featmatrix.learning import LEARNERS
from featmatrix.pipeline.ablate import Study, run_ablation
from featmatrix.pipeline.build import build_matrix
from featmatrix.pipeline.candidates import JUDGED, is_scorer
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.report import report
from featmatrix.pipeline.settings import BuildSettings, flags_of, listed
from featmatrix.pipeline.train import run_training
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.report.tables import render
from featmatrix.spec import parse_list

_SPLIT = ("train", "valid", "test")
_SOURCES = ("collection", "topics", "qrels")
_TRAINING = {
    "model": list[str],
    "name": str,
    "seed": int,
    "folds": int,
    "tune": bool,
    "deployable": bool,
    "optimise": str,
}
_TRAINING |= dict.fromkeys(("train", "valid", "test", "measure"), list[str])
_KEYS: dict[str, Any] = {name: flag.kind for name, flag in flags_of(BuildSettings).items()} | _TRAINING
_KEYS |= {
    "collection": list[str],
    "topics": str,
    "qrels": list[str],
    "output": str,
    "no_text": bool,
    "ablate": dict,
}
_STUDY_KEYS: dict[str, Any] = {one.name: bool if one.default is False else list[str] for one in fields(Study)}
_PATHS = (*_SOURCES, "links", "stopwords", "candidates", "train", "valid", "test", "output")
_KIND_NAMES = {
    str: "text in quotes",
    int: "a whole number",
    bool: "true or false",
    dict: "a table",
    list[str]: "text or a list of texts",
}


def _checked(table: Mapping[str, Any], kinds: Mapping[str, Any], path: Path) -> dict[str, Any]:
    checked = {}
    for written, value in table.items():
        key = written.replace("-", "_")
        if key == "plugin":
            raise InputError("an experiment file runs no code: give --plugin on the command line", path)
        if key in _SPLIT and listed(value) and all(type(item) is int for item in listed(value)):
            value = ",".join(map(str, listed(value)))
        if key not in kinds:
            raise InputError(unknown("key", written, kinds).cause, path)
        if key in checked:
            raise InputError(f"'{written}' is given twice", path)
        kind = kinds[key]
        if not (
            all(type(item) is str for item in listed(value)) if kind == list[str] else type(value) is kind
        ):
            raise InputError(f"'{written}' must be {_KIND_NAMES[kind]}, not {value!r}", path)
        checked[key] = _checked(value, _STUDY_KEYS, path) if kind is dict else value
    return checked


def read_experiment(path: Path) -> dict[str, Any]:
    text = read_text(path, 1 << 20)
    try:
        table = tomllib.loads(text + "\n")
    except (ValueError, RecursionError) as error:
        raise InputError(f"this is not valid TOML: {error}", path) from None
    return _checked(table, _KEYS, path)


def _anchored(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags' paths made absolute, since the experiment runs in its file's folder."""

    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return [absolute(item) for item in value]
        is_word = value in (JUDGED, "none") or is_scorer(value) or str(value).startswith(datasets.PREFIX)
        return (
            value
            if is_word or (not Path(value).exists() and "," in str(value))
            else str(Path(value).absolute())
        )

    return {key: absolute(value) if key in _PATHS else value for key, value in flags.items()}


def _check(training: TrainSettings) -> None:
    """A slip in a name must not cost the last matrix, or the wait for a new one."""
    resolve([*listed(training.measure), training.optimise])
    for spec in parse_list(training.model):
        if spec.name not in FEATURES and spec.name not in SCORERS:
            LEARNERS.bind(spec)


def run_experiment(
    file: Path | None, flags: Mapping[str, Any], default_output: Path, command: str
) -> Iterator[str]:
    """Build, train, ablate if the file asks, and report. Yields what to print after each. Flags override the file."""
    given: dict[str, Any] = dict(flags)
    if file is not None:
        # A split that the flags choose takes the place of the file's, of whichever kind.
        replaced = _SPLIT if "folds" in flags else ("folds",) if flags.keys() & {"valid", "test"} else ()
        written = {key: value for key, value in read_experiment(file).items() if key not in replaced}
        given = {"output": str(default_output.absolute())} | written | _anchored(flags)
    output = Path(given.get("output", default_output))
    building: Any = {key: value for key, value in given.items() if key in BuildSettings.__annotations__}
    training = TrainSettings(**{key: value for key, value in given.items() if key in (*_TRAINING, "jobs")})
    _check(training)
    with chdir(file.parent if file else "."), assume_encoding(given.get("encoding")), locked(output):
        _, summary = build_matrix(Inputs(*map(given.get, _SOURCES)), output, building, keep=False)
        yield "\n".join(summary) + "\n"
        yield str(run_training(training, output, command))
        if "ablate" in given:
            yield render(run_ablation(Study(**given["ablate"]), training, output).tables())
        yield f"Wrote {report(output=output, text=not given.get('no_text'), command=command).absolute()}"
