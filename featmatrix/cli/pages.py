"""The commands that write a web page: report and judge."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from featmatrix.cli.flags import CollectionPaths, QrelsFiles, TopicsFile, with_flags
from featmatrix.cli.options import DEFAULT_OUTPUT, Output, typed_command
from featmatrix.errors import count
from featmatrix.pipeline.settings import PageSettings

commands = typer.Typer()

Files = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[QRELS] [RUN]...",
        help="The judgments, then run files or folders of them.",
        show_default="the last training's",
    ),
]
Page = Annotated[
    Path | None,
    typer.Option("--page", metavar="FILE", help="Where to write the page.", show_default="in DIR"),
]


@commands.command()
@with_flags
def report(
    files: Files = None,
    qrels: QrelsFiles = None,
    matrix: Annotated[
        list[Path] | None,
        typer.Option("--matrix", metavar="FILE", help="A Parquet, LETOR or CSV matrix; repeatable."),
    ] = None,
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="The run to compare with.", show_default="the first")
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option("--measure", "-m", metavar="MEASURE", help="Repeatable; the verdict is on the first."),
    ] = None,
    test: Annotated[str, typer.Option(metavar="NAME", help="t, wilcoxon or randomisation.")] = "t",
    no_text: Annotated[
        bool, typer.Option("--no-text", help="Leave out documents' titles, URLs and snippets.")
    ] = False,
    page: Page = None,
    output: Output = DEFAULT_OUTPUT,
    **settings: Unpack[PageSettings],
) -> None:
    """Write report.html: did the model beat the baseline, on which topics, and why?"""
    from featmatrix.pipeline import report as step
    from featmatrix.pipeline.page_sources import split_arguments

    path = step.report(
        *split_arguments(files or [], qrels or []),
        output=output,
        matrix=matrix or None,
        collection=collection or None,
        topics=topics,
        measures=measure,
        baseline=baseline,
        test=test,
        text=not no_text,
        page=page,
        command=typed_command(),
        **settings,
    )
    print(f"Wrote {path}")


@commands.command()
@with_flags
def judge(
    files: Files = None,
    qrels: QrelsFiles = None,
    k: Annotated[int, typer.Option("-k", "--depth", min=1, help="Pool each run's top k.")] = 10,
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    max_grade: Annotated[
        int | None, typer.Option(min=1, max=9, help="The highest grade.", show_default="the qrels' highest")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Decides the order of the documents.")] = 0,
    page: Page = None,
    output: Output = DEFAULT_OUTPUT,
    **settings: Unpack[PageSettings],
) -> None:
    """Write judge.html, on which to judge what is unjudged at the top of some runs."""
    from featmatrix.pipeline import judge as step
    from featmatrix.pipeline.page_sources import split_arguments

    path, pool = step.judge(
        *split_arguments(files or [], qrels or []),
        output=output,
        k=k,
        collection=collection or None,
        topics=topics,
        max_grade=max_grade,
        seed=seed,
        page=page,
        **settings,
    )
    if path is None:
        print(f"Everything in the top {k:,} of these runs is judged, so no page was written.")
    else:
        documents = count(sum(map(len, pool.values())), "unjudged document")
        print(f"Wrote {path}, with {documents} for {count(len(pool), 'topic')}.")
