"""`rank`: a saved model on a matrix, or on any collection, whose features it computes as it was taught to."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

from featmatrix.errors import InputError, notice, some
from featmatrix.evaluation.comparison import Comparison, compare_runs
from featmatrix.features import columns
from featmatrix.formats import tables
from featmatrix.formats.files import PathLike, assume_encoding
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.output import file_name, locked, staged
from featmatrix.formats.runs import Run, joined_runs, write_run
from featmatrix.index.reader import Index
from featmatrix.learning import Model, load_model
from featmatrix.pipeline.baselines import baseline_run
from featmatrix.pipeline.build import Extraction, checked_specs
from featmatrix.pipeline.candidates import DEFAULT_SCORER, JUDGED, Judgments, choose, is_scorer
from featmatrix.pipeline.collection import index_for, paths_in, reading_of
from featmatrix.pipeline.inputs import Inputs
from featmatrix.pipeline.machines import workers_for
from featmatrix.pipeline.run_files import put_qrels_beside, run_file
from featmatrix.pipeline.settings import DEPTH, RankSettings, Source, check
from featmatrix.pipeline.training_data import relabelled
from featmatrix.pipeline.training_settings import TrainSettings
from featmatrix.spec import Spec, parse

if TYPE_CHECKING:
    import pandas as pd


class Ranked(NamedTuple):
    run: Run
    comparison: Comparison | None
    """With the baseline, on the judged topics."""
    path: PathLike | None
    recipe: dict[str, Any]
    """Of the matrix that was ranked."""


def specs_of(model: Model) -> list[Spec]:
    """How to compute the model's features. A file that is not here is sought where the matrix was built."""
    if "analysis" not in model.recipe:
        raise InputError(
            f"the model {model.name} was trained on a ready-made matrix, so it cannot compute its features: give --matrix"
        )

    def found(spec: Spec) -> Spec:
        for path in columns.files_in([spec]):
            there = Path(model.recipe.get("folder", ""), path)
            if not Path(path).exists() and there.exists():
                spec = Spec(
                    spec.name, tuple((key, value.replace(path, str(there))) for key, value in spec.params)
                )
        return spec

    try:
        return [found(parse(name)) for name in model.features]
    except InputError as error:
        hint = "If it is your own, define it first: on the command line, with --plugin."
        raise InputError(
            f"the model {model.name} needs a feature that cannot be computed: {error} {hint}"
        ) from None


def say_mismatches(model: Model, specs: list[Spec], index: Index) -> None:
    lacking = {
        name: need
        for name, spec in zip(model.features, specs, strict=True)
        if (need := columns.lacking(spec, index))
    }
    needs = ", ".join(f"no {need}" for need in dict.fromkeys(lacking.values()))
    if len(lacking) == len(specs):
        raise InputError(f"none of the model's features can be computed: this collection has {needs}")
    if lacking:
        notice(
            f"This collection has {needs}, so these features of the model count as missing: {some(lacking, 12)}"
        )


def _default_candidates(recipe: Mapping[str, Any], judgments: Judgments | None) -> str | None:
    own = str(recipe["candidates"])
    if own == JUDGED:
        return None if judgments else DEFAULT_SCORER
    if is_scorer(own) or Path(own).is_file():
        return own
    if (there := Path(recipe.get("folder", ""), own)).is_file():
        return str(there)
    raise InputError(f"the model's candidates came from {own}, which is not here: give --candidates")


def _of_collection(
    model: Model, inputs: Inputs, output: PathLike | None, settings: RankSettings, files: list[PathLike]
) -> tuple[list[Run], Matrix]:
    """The model's run and the baseline's, and a matrix that has only the qrels and the recipe to offer."""
    specs, recipe = specs_of(model), model.recipe
    topics, qrels = inputs.read(settings)
    files += [*inputs.files, *checked_specs(specs, settings.get("candidates"), inputs, topics)]
    reading = {**reading_of(recipe, inputs.collection), **settings, **recipe["analysis"]}
    index = index_for(inputs.collection, output, files, reading)
    files += index.files
    say_mismatches(model, specs, index)
    judgments = None if qrels is None else Judgments.of(qrels.select(list(topics)), index, inputs.qrels_name)
    source = settings.get("candidates")
    source = _default_candidates(recipe, judgments) if source is None else source
    depth = settings.get("depth") or (DEPTH if recipe["candidates"] == JUDGED else recipe["depth"])
    candidates = choose(source, depth, list(topics), index, judgments)
    extraction = Extraction(index, topics, candidates, judgments, specs, recipe["fallback_rank"], output)
    own_recipe, pieces = extraction.recipe(inputs.files), []
    with workers_for(settings) as workers:
        for piece in extraction.pieces(workers):
            matrix = replace(extraction.matrix([piece], own_recipe), names=model.features)
            pieces.append(_runs(model, matrix))
    return [joined_runs(own) for own in zip(*pieces, strict=True)], matrix


def _runs(model: Model, matrix: Matrix) -> list[Run]:
    baseline = baseline_run(matrix)
    return [model.rank(matrix), *([baseline] if baseline and baseline.name != model.name else [])]


def _of_matrix(model: Model, source: Source, inputs: Inputs) -> tuple[list[Run], Matrix]:
    if inputs.collection is not None or inputs.topics is not None:
        raise InputError("give --matrix, or a collection and topics, not both")
    matrix = read_matrix(source)
    for key in ("analysis", "fallback_rank"):
        if key in matrix.recipe and key in model.recipe and matrix.recipe[key] != model.recipe[key]:
            notice(
                f"This matrix was built with another {key.replace('_', ' ')} than the model's, so its columns differ."
            )
    if inputs.qrels is not None:
        matrix = relabelled(matrix, inputs.qrels)
    elif not matrix.recipe and matrix.labels.any():
        notice("Without --qrels, measures know only the relevant documents among the rows, and may run high.")
    return _runs(model, matrix), matrix


def rank_run(
    source: Model | PathLike,
    given: Inputs,
    rows: Source,
    path: PathLike | None,
    output: PathLike | None,
    settings: RankSettings,
) -> Ranked:
    check(settings, RankSettings)
    with assume_encoding(settings.get("encoding")), ExitStack() as stack:
        model = load_model(source) if tables.is_path(source) else source
        if not isinstance(model, Model):
            raise InputError("the model must be a Model, such as train(…).model, or the path of one")
        files = [*paths_in(source), *paths_in(rows), *given.files]
        if output is not None:
            stack.enter_context(locked(output))
        if rows is not None:
            (run, *baseline), matrix = _of_matrix(model, rows, given)
        else:
            inputs = given.completed(
                settings.get("dataset"), wants_qrels=given.topics is None or given.qrels is not None
            )
            (run, *baseline), matrix = _of_collection(model, inputs, output, settings, files)
        judged = matrix.qrels.judged_topics
        target = path
        if path is None and output is not None:
            target = Path(output, "runs", f"{file_name(model.name)}.rank.run")
        if target is not None:
            with staged(files) as staging, run_file(staging, target) as file:
                write_run(run, file)
                if path is None:
                    put_qrels_beside(staging, target, matrix.qrels.select(judged) if judged else None)
    runs = {one.name: one for one in [*baseline, run]}
    comparison = compare_runs(matrix.qrels, runs, judged, TrainSettings.measure) if judged else None
    return Ranked(run, comparison and _unless_seen(comparison, model, matrix), target, matrix.recipe)


def _unless_seen(comparison: Comparison, model: Model, matrix: Matrix) -> Comparison:
    """A test of significance means nothing on the topics that the model was trained on."""
    own, theirs = (list(recipe.get("inputs", {}).values()) for recipe in (matrix.recipe, model.recipe))
    # The collection's fingerprint comes first, then those of the topics and the qrels.
    if own[:1] != theirs[:1] or not set(own[1:]) & set(theirs[1:]):
        return comparison
    notice(
        "The model was trained on these files, so the figures flatter it. 'train --folds 5' gives fair ones."
    )
    return replace(comparison, contrasts={})


def rank(
    model: Model | PathLike,
    collection: Source = None,
    topics: Source = None,
    qrels: Source = None,
    *,
    matrix: Source = None,
    run: PathLike | None = None,
    output: PathLike | None = None,
    **settings: Unpack[RankSettings],
) -> "pd.DataFrame":
    """A model's run on a `matrix`, or on a collection and topics, analysed as the model's own collection was."""
    return rank_run(model, Inputs(collection, topics, qrels), matrix, run, output, settings).run.to_frame()
