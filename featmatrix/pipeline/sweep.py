"""`sweep`: a run for each setting of a grid, and a figure for the best one that was not tuned on its own topics."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError
from featmatrix.evaluation import per_topic
from featmatrix.formats.files import PathLike
from featmatrix.formats.output import Staging, file_name, staged
from featmatrix.formats.qrels import Qrels
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.run_files import empty_topics, put_qrels_beside, say_empty
from featmatrix.pipeline.search import complete_spec, run_of, run_text, searching
from featmatrix.pipeline.settings import SearchSettings, Source, listed
from featmatrix.report.tables import Table
from featmatrix.retrieval.engine import Searcher
from featmatrix.retrieval.models import SCORERS
from featmatrix.spec import Spec, parse, parse_list, split_list

if TYPE_CHECKING:
    import pandas as pd

MAX_SETTINGS = 500
MEASURES = ("AP", "P@10", "nDCG@10")
_SETTINGS_AT_ONCE = 5
"""They share a batch's counts; more would make the batches small, or their runs too large to hold."""
_OUR_RUNS = ".featmatrix-sweep.json"


def _grid(texts: Sequence[str]) -> dict[str, list[str]]:
    grid: dict[str, list[str]] = {}
    for item in (
        item
        for text in texts
        for part in re.split(r";|\s+(?=[\w.]+\s*=)(?![^()]*\))", text)
        for item in split_list(part)
    ):
        if start := re.fullmatch(r"([\w.]+)\s*=\s*(.+)", item):
            grid[start[1]], item = [], start[2]
        if not grid:
            raise InputError(f"a grid is written key=value,value,…, as in 'mu=500,1000,2500', not '{item}'")
        grid[list(grid)[-1]].append(item)
    if not grid:
        raise InputError("give --grid, as in --grid 'k1=0.9,1.2' --grid 'b=0.4,0.75'")
    if math.prod(map(len, grid.values())) > MAX_SETTINGS:
        raise InputError(f"the grid has more than the limit of {MAX_SETTINGS} settings")
    return {key: list(dict.fromkeys(values)) for key, values in grid.items()}


def _with(spec: Spec, key: str, value: str) -> Spec:
    """`base.mu` reaches the scorer that this one builds on."""
    outer, _, inner = key.partition(".")
    return spec.with_params(
        **{outer: _with(parse(dict(spec.params).get(outer, "bm25")), inner, value) if inner else value}
    )


def cross_validated(values: Floats, folds: int, seed: int) -> float:
    """`values` has a row for each setting. Each fold's topics get the setting that is best on the others."""
    fold_of = np.random.default_rng(seed).permutation(values.shape[1]) % folds
    chosen = np.array([values[:, fold_of != fold].sum(axis=1).argmax() for fold in range(folds)])
    return float(values[chosen[fold_of], np.arange(values.shape[1])].mean())


def _batch(
    specs: dict[str, Spec],
    depth: int,
    qrels: Qrels,
    measures: list[str],
    write: bool,
    searcher: Searcher,
    topics: dict[str, str],
) -> tuple[list[bytes], Floats, list[str]]:
    judged = list(filter(set(qrels.topics).__contains__, topics))
    own, texts, values = qrels.select(judged), [], []
    own = Qrels(own.topics, own.offsets, searcher.index.respelled(own.docnos), own.labels)
    for name, spec in specs.items():
        run = run_of(searcher, spec, topics, depth, name)
        texts.append(run_text(run) if write else b"")
        values.append(
            list(per_topic(own, run, measures, judged).values()) if judged else np.zeros((len(measures), 0))
        )
    return texts, np.array(values), empty_topics(run)


def _gathered(
    batches: Iterable[tuple[list[bytes], Floats, list[str]]],
    staging: Staging,
    paths: list[Path],
    empty: dict[str, None],
) -> Floats:
    """Write the batches' runs, note their empty topics, and return their values by setting, measure and topic."""
    with ExitStack() as stack:
        files, pieces = [stack.enter_context(staging.open(path)) for path in paths], []
        for texts, values, lacking in batches:
            for file, text in zip(files, texts, strict=False):
                file.write(text)
            pieces.append(values)
            empty.update(dict.fromkeys(lacking))
    return np.concatenate(pieces, axis=2)


@dataclass(frozen=True)
class Sweep:
    table: Table
    cross_validated: float
    folder: Path | None


def sweep_grid(
    given: Inputs,
    grids: Sequence[str],
    measures: Sequence[str],
    folds: int,
    seed: int,
    output: PathLike | None,
    settings: SearchSettings,
) -> Sweep:
    grid, names = _grid(grids), list(dict.fromkeys(map(str, parse_list(measures or MEASURES))))
    base = parse(
        settings.get("scorer")
        or ("lm_dirichlet" if set(grid) <= set(SCORERS["lm_dirichlet"].parameters) else "bm25")
    )
    specs, points = {}, list(product(*grid.values()))
    for point in points:
        spec = base
        for key, value in zip(grid, point, strict=True):
            spec = _with(spec, key, value)
        specs[file_name(str(spec))] = complete_spec(spec, settings)
    if len(specs) < len(points):
        raise InputError("two settings of the grid would have the same file name")
    folder = None if output is None else Path(output) / "sweep" / file_name(base.name)
    with searching(given, list(specs.values()), output, settings, wants_qrels=True) as job:
        if (judgments := job.judgments) is None:
            raise InputError("a sweep needs --qrels")
        earlier, figures, empty = _earlier_runs(folder), [], dict[str, None]()
        with staged(job.files, durable=False) as staging:
            for start in range(0, len(specs), _SETTINGS_AT_ONCE):
                own = dict(list(specs.items())[start : start + _SETTINGS_AT_ONCE])
                task = partial(_batch, own, job.depth, judgments, names, bool(folder))
                paths = [folder / f"{name}.run" for name in own] if folder else []
                figures.append(_gathered(job.in_batches(task, len(own)), staging, paths, empty))
            if folder:
                for name in {*specs, *earlier}:
                    put_qrels_beside(staging, folder / f"{name}.run", judgments if name in specs else None)
                    if name not in specs:
                        staging.remove(folder / f"{name}.run")
                staging.write(folder / _OUR_RUNS, json.dumps(list(specs)))
    say_empty(list(empty))
    values = np.concatenate(figures)
    means, topics = values.mean(axis=2), values.shape[2]
    best, folds = int(means[:, 0].argmax()), min(folds, topics)
    honest = cross_validated(values[:, 0], folds, seed) if folds > 1 else math.nan
    setting = ", ".join(f"{key}={value}" for key, value in zip(grid, points[best], strict=True))
    notes = [
        f"Best: {setting}, with {names[0]} {means[best, 0]:.4f}. That figure is tuned on these topics.",
        f"Cross-validated {names[0]}, the figure to report: {honest:.4f} "
        f"({folds} folds, each with the best setting of the others).",
    ]
    rows = [[*point, *figures] for point, figures in zip(points, means.tolist(), strict=True)]
    return Sweep(Table([*grid, *names], rows, f"{base} on {topics:,} topics", notes), honest, folder)


def _earlier_runs(folder: Path | None) -> set[str]:
    """The runs of the last sweep here. Left beside the new ones, they would pass for part of this sweep."""
    try:
        return set(map(file_name, json.loads((folder / _OUR_RUNS).read_bytes()))) if folder else set()
    except (OSError, ValueError, TypeError):
        return set()


def sweep(
    collection: Source = None,
    topics: Source = None,
    qrels: Source = None,
    *,
    grid: str | Mapping[str, Sequence[object]],
    measures: str | Sequence[str] = MEASURES,
    folds: int = 5,
    seed: int = 0,
    output: PathLike | None = None,
    **settings: Unpack[SearchSettings],
) -> "pd.DataFrame":
    """A row for each setting of a grid such as `{"k1": [0.9, 1.2], "b": [0.4, 0.75]}`.

    `attrs["cross_validated"]` has the first measure with the best setting chosen on other topics.
    """
    grids = listed(grid)
    if isinstance(grid, Mapping):
        grids = [f"{key}={','.join(map(str, values))}" for key, values in grid.items()]
    result = sweep_grid(
        Inputs(collection, topics, qrels), grids, listed(measures), folds, seed, output, settings
    )
    frame = result.table.to_frame()
    frame.attrs["cross_validated"] = result.cross_validated
    return frame
