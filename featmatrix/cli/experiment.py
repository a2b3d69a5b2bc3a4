"""The commands that need both a collection and a learner: run and rank."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from featmatrix.cli import learning
from featmatrix.cli.flags import CollectionPaths, Plugins, QrelsFiles, RunFile, TopicsFile, with_flags
from featmatrix.cli.options import DEFAULT_OUTPUT, Output, typed_command
from featmatrix.errors import notice
from featmatrix.pipeline.settings import BuildSettings, RankSettings
from featmatrix.pipeline.training_settings import TrainSettings

commands = typer.Typer()


@commands.command()
@with_flags
def run(
    context: typer.Context,
    file: Annotated[
        Path | None,
        typer.Argument(metavar="[FILE.toml]", help="The flags as keys, with paths relative to the file."),
    ] = None,
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    qrels: QrelsFiles = None,
    model: learning.Learners = None,
    name: learning.Name = None,
    seed: learning.Seed = TrainSettings.seed,
    folds: learning.Folds = None,
    train: learning.TrainTopics = None,
    valid: learning.ValidTopics = None,
    test: learning.TestTopics = None,
    tune: learning.Tune = False,
    deployable: learning.Deployable = False,
    measure: learning.Measures = None,
    optimise: learning.Optimise = TrainSettings.optimise,
    no_text: Annotated[
        bool, typer.Option("--no-text", help="Leave documents' text out of the report.")
    ] = False,
    output: Output = DEFAULT_OUTPUT,
    plugin: Plugins = None,
    **settings: Unpack[BuildSettings],
) -> None:
    """Build, train and write report.html in one go."""
    own = dict(locals())
    typed = {
        key: own[key]
        for key in own.keys() - {"file", "plugin"}
        if (source := context.get_parameter_source(key)) and source.name != "DEFAULT"
    }
    from featmatrix.features.custom import load_plugins
    from featmatrix.pipeline.experiment import run_experiment

    load_plugins(plugin or [])
    for text in run_experiment(file, typed | settings, DEFAULT_OUTPUT, typed_command()):
        print(text, flush=True)


@commands.command()
@with_flags
def rank(
    model_file: Annotated[Path, typer.Option(metavar="FILE", help="A model that train saved.")],
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    qrels: QrelsFiles = None,
    matrix: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rank this matrix, and no collection.")
    ] = None,
    run: RunFile = None,
    output: Output = DEFAULT_OUTPUT,
    plugin: Plugins = None,
    **settings: Unpack[RankSettings],
) -> None:
    """Rank with a saved model, computing its features on any collection; evaluate it if there are qrels."""
    from featmatrix.features.custom import load_plugins
    from featmatrix.pipeline.candidates import JUDGED
    from featmatrix.pipeline.inputs import Inputs
    from featmatrix.pipeline.rank import rank_run
    from featmatrix.report.comparison import differences_table, means_table
    from featmatrix.report.tables import render

    load_plugins(plugin or [])
    result = rank_run(model_file, Inputs(collection, topics, qrels), matrix, run, output, settings)
    if comparison := result.comparison:
        print(
            render(
                [means_table(comparison), *([differences_table(comparison)] if comparison.contrasts else [])]
            ),
            end="",
        )
    if result.recipe.get("candidates") == JUDGED:
        notice(
            "The candidates are judged documents only, so figures run high. --candidates bm25 ranks them all."
        )
    elif result.recipe:
        notice(f"The candidates are the top {result.recipe['depth']:,} of {result.recipe['candidates']}.")
    notice(f"Wrote {result.path}")
