"""`train`, `ablate` and `export`."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer

from featmatrix.cli.options import DEFAULT_OUTPUT, Encoding, Format, Jobs, Output, typed_command
from featmatrix.errors import log, some
from featmatrix.pipeline.training_settings import TrainSettings

commands = typer.Typer()

_TOPICS = "topic ids, a topic file, or a LETOR file. Repeatable."

Learners = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="SPEC",
        help="A learner, such as lambdamart(leaves=8), or a column to rank by. A list compares several.",
        show_default=TrainSettings.model,
    ),
]
Name = Annotated[
    str | None, typer.Option("--name", help="The name of the model's files.", show_default="the learner's")
]
Matrices = Annotated[
    list[Path] | None,
    typer.Option(
        "--matrix",
        metavar="FILE",
        help="A Parquet, LETOR or CSV matrix. Repeatable.",
        show_default="the last build's",
    ),
]
OtherQrels = Annotated[
    list[Path] | None,
    typer.Option(
        "--qrels", metavar="FILE", help="Judgments to use in place of the matrix's own. Repeatable."
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, help="Decides the split, and the learner's random choices.")
]
Folds = Annotated[
    int | None,
    typer.Option("--folds", metavar="K", help="Cross-validate by topic.", show_default="an 80/20 split"),
]
TrainTopics = Annotated[
    list[str] | None, typer.Option("--train", metavar="FILE", help=f"To train on: {_TOPICS}")
]
ValidTopics = Annotated[
    list[str] | None, typer.Option("--valid", metavar="FILE", help=f"To stop early and tune on: {_TOPICS}")
]
TestTopics = Annotated[
    list[str] | None, typer.Option("--test", metavar="FILE", help=f"To test on: {_TOPICS}")
]
Columns = Annotated[
    list[str] | None,
    typer.Option(
        "--features",
        metavar="LIST",
        help="Columns, or the sets classic, web, rich and neural.",
        show_default="all",
    ),
]
Tune = Annotated[
    bool, typer.Option("--tune", help="Search the learner's parameters on nested folds, or on --valid.")
]
Deployable = Annotated[bool, typer.Option("--deployable", help="Make a model that a search engine can run.")]
Measures = Annotated[
    list[str] | None,
    typer.Option(
        "--measure",
        "-m",
        metavar="MEASURE",
        help="For the table. Repeatable.",
        show_default=",".join(TrainSettings.measure),
    ),
]
Optimise = Annotated[
    str,
    typer.Option(
        "--optimise", metavar="MEASURE", help="What early stopping, tuning and coordinate ascent raise."
    ),
]


def train_settings(flags: dict[str, Any]) -> TrainSettings:
    """The settings among a command's arguments. One that is None keeps its default."""
    given = {one.name: flags.get(one.name) for one in fields(TrainSettings)}
    return TrainSettings(**{name: value for name, value in given.items() if value is not None})


@commands.command()
def train(
    model: Learners = None,
    name: Name = None,
    matrix: Matrices = None,
    qrels: OtherQrels = None,
    features: Columns = None,
    seed: Seed = TrainSettings.seed,
    folds: Folds = None,
    train: TrainTopics = None,
    valid: ValidTopics = None,
    test: TestTopics = None,
    tune: Tune = False,
    deployable: Deployable = False,
    measure: Measures = None,
    optimise: Optimise = TrainSettings.optimise,
    jobs: Jobs = None,
    output: Output = DEFAULT_OUTPUT,
    encoding: Encoding = None,
) -> None:
    """Train a ranker on a feature matrix, and compare it with BM25 on topics that it has not seen."""
    settings = train_settings(locals())
    from featmatrix.formats.files import assume_encoding
    from featmatrix.pipeline.train import run_training

    with assume_encoding(encoding):
        training = run_training(settings, output, typed_command())
    print(training, end="", flush=True)
    log.info("\nWrote " + some(training.files, 4))


Base = Annotated[
    list[str] | None,
    typer.Option(
        "--base", metavar="LIST", help="The base model's features.", show_default="all but those added"
    ),
]
Added = Annotated[
    list[str] | None,
    typer.Option("--add", metavar="LIST", help="Columns or sets to add: each alone, then all together."),
]
LeaveOneOut = Annotated[
    bool,
    typer.Option("--leave-one-out", help="Start from all, and drop each in turn. The default without --add."),
]
Alone = Annotated[
    list[str] | None, typer.Option("--alone", metavar="LIST", help="Columns to rank by, with no learning.")
]


@commands.command()
def ablate(
    base: Base = None,
    add: Added = None,
    leave_one_out: LeaveOneOut = False,
    alone: Alone = None,
    model: Annotated[str, typer.Option("--model", metavar="SPEC", help="The learner.")] = TrainSettings.model,
    matrix: Matrices = None,
    qrels: OtherQrels = None,
    features: Columns = None,
    seed: Seed = TrainSettings.seed,
    folds: Folds = None,
    train: TrainTopics = None,
    valid: ValidTopics = None,
    test: TestTopics = None,
    tune: Tune = False,
    deployable: Deployable = False,
    measure: Measures = None,
    optimise: Optimise = TrainSettings.optimise,
    format: Format = "table",
    jobs: Jobs = None,
    output: Output = DEFAULT_OUTPUT,
    encoding: Encoding = None,
) -> None:
    """Train a model for each set of features, and test each against the base set and the first stage."""
    settings = train_settings(locals())
    from featmatrix.formats.files import assume_encoding
    from featmatrix.pipeline.ablate import Study, run_ablation
    from featmatrix.report.tables import FORMATS, render

    FORMATS[format]  # A wrong name is refused before the work.
    with assume_encoding(encoding):
        ablation = run_ablation(Study(base, add, leave_one_out, alone), settings, output)
    sys.stdout.write(render(ablation.tables(format), format))


@commands.command()
def export(
    format: Annotated[
        str,
        typer.Option(
            "--format",
            help="For a matrix: letor, csv, arff, lightgbm or parquet. "
            "For a model: solr, ranklib, elasticsearch, opensearch or lightgbm.",
        ),
    ] = "letor",
    matrix: Annotated[
        Path | None,
        typer.Option("--matrix", metavar="FILE", help="The matrix.", show_default="the last build's"),
    ] = None,
    features: Columns = None,
    model_file: Annotated[
        Path | None, typer.Option("--model-file", metavar="FILE", help="Export this model, and no matrix.")
    ] = None,
    feature_names: Annotated[
        str | None,
        typer.Option(
            "--feature-names",
            metavar="FILE|LIST",
            help="The engine's names for LETOR features 1, 2, 3 …: a list, lines, or its JSON feature set.",
        ),
    ] = None,
    store: Annotated[str | None, typer.Option("--store", help="Solr's feature store.")] = None,
    to: Annotated[
        Path | None,
        typer.Option("--to", metavar="FILE", help="The file to write.", show_default="under --output"),
    ] = None,
    output: Output = DEFAULT_OUTPUT,
    encoding: Encoding = None,
) -> None:
    """Write the matrix for another learning tool, or a model for a search engine."""
    from featmatrix.pipeline.export import export

    path = export(
        format,
        to,
        matrix=matrix,
        model=model_file,
        features=features,
        feature_names=feature_names,
        store=store,
        output=output,
        encoding=encoding,
    )
    log.info(f"Wrote {path}")
