"""`adjust`: priors and filters for any run."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np

from featmatrix.errors import InputError
from featmatrix.features.columns import files_in
from featmatrix.formats import tables
from featmatrix.formats.columns import take
from featmatrix.formats.files import PathLike
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import Run, ranked
from featmatrix.pipeline.collection import paths_in
from featmatrix.pipeline.run_files import empty_topics, save_run, say_empty
from featmatrix.pipeline.settings import AdjustSettings, Source, check
from featmatrix.retrieval.models import SCORERS
from featmatrix.spec import Spec

if TYPE_CHECKING:
    import pandas as pd

_ADJUSTMENT_KEYS = {
    "prior": "prior",
    "prior_weight": "weight",
    "spam": "spam",
    "spam_threshold": "threshold",
    "keep": "keep",
}


def with_adjustment(base: Spec, settings: Mapping[str, Any]) -> Spec:
    params = {key: settings[name] for name, key in _ADJUSTMENT_KEYS.items() if settings.get(name) is not None}
    for name in ("prior", "spam", "keep"):
        if name in params and not tables.is_path(params[name]):
            raise InputError(f"{name} must be the path of a file")
    for setting, file in (("weight", "prior"), ("threshold", "spam")):
        if setting in params and file not in params:
            raise InputError(f"--{file}-{setting} needs --{file}")
    return Spec("adjusted").with_params(base=base, **params) if params else base


def adjusted_run(source: Source, path: PathLike | None, settings: AdjustSettings) -> Run:
    check(settings, AdjustSettings)
    spec = with_adjustment(Spec("bm25"), settings)
    if spec.name != "adjusted":
        raise InputError("give --prior, --spam or --keep")
    run = read_run(source)
    scores = run.scores + SCORERS.bind(spec)().amounts(run.docnos)  # type: ignore[attr-defined]
    rows = np.flatnonzero(np.isfinite(scores))
    run = ranked(
        run.topics, np.searchsorted(rows, run.offsets), take(run.docnos, rows), scores[rows], run.name
    )
    say_empty(empty_topics(run))
    if path is not None:
        save_run(run, path, [*paths_in(source), *files_in([spec])])
    return run


def adjust(
    source: Source, *, run: PathLike | None = None, **settings: Unpack[AdjustSettings]
) -> "pd.DataFrame":
    """A run with a weighted prior added, and without spam or unlisted documents."""
    return adjusted_run(source, run, settings).to_frame()
