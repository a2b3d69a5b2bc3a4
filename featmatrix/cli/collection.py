"""The commands that read a collection: build, search, sweep; and adjust and features beside them."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

from featmatrix.cli.flags import CollectionPaths, Plugins, QrelsFiles, RunFile, TopicsFile, with_flags
from featmatrix.cli.options import DEFAULT_OUTPUT, Encoding, Format, Output
from featmatrix.errors import InputError, notice, shorten
from featmatrix.pipeline.settings import AdjustSettings, BuildSettings, IndexSettings, SearchSettings

commands = typer.Typer()


@commands.command()
@with_flags
def build(
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    qrels: QrelsFiles = None,
    output: Output = DEFAULT_OUTPUT,
    plugin: Plugins = None,
    **settings: Unpack[BuildSettings],
) -> None:
    """Build the feature matrix of a collection, topics and qrels, or of the bundled sample."""
    from featmatrix.features.custom import load_plugins
    from featmatrix.formats.matrix import FILE_NAME
    from featmatrix.pipeline.build import build_matrix
    from featmatrix.pipeline.inputs import Inputs

    load_plugins(plugin or [])
    _, summary = build_matrix(Inputs(collection, topics, qrels), output, settings, keep=False)
    print(*summary, f"Wrote      {output / FILE_NAME}", sep="\n")


@commands.command()
@with_flags
def index(
    collection: CollectionPaths = None,
    log_pagerank: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write ln(PageRank) as a file for --prior.")
    ] = None,
    output: Output = DEFAULT_OUTPUT,
    **settings: Unpack[IndexSettings],
) -> None:
    """Index a collection ahead of time. Other commands do so themselves when they must."""
    from featmatrix.pipeline.collection import Index

    if not collection and not settings.get("dataset"):
        raise InputError("give --collection or --dataset")
    opened = Index(collection or None, output=output, **settings)
    print(opened.summary)
    if log_pagerank:
        opened.write_log_pagerank(log_pagerank)


@commands.command()
@with_flags
def search(
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    qrels: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="Spell the topic ids as these judgments do.")
    ] = None,
    query: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Print the top ten for this text.")
    ] = None,
    show_query: Annotated[
        bool, typer.Option("--show-query", help="Print the query that each topic becomes.")
    ] = False,
    run: RunFile = None,
    output: Output = DEFAULT_OUTPUT,
    **settings: Unpack[SearchSettings],
) -> None:
    """Write each topic's exact top documents as a TREC run."""
    from featmatrix.pipeline.inputs import Inputs
    from featmatrix.pipeline.search import search_run, shown_queries, top_documents
    from featmatrix.report.tables import Table, render

    if query is not None and topics:
        raise InputError("give --topics or --query, not both")
    inputs = Inputs(collection, topics, qrels) if query is None else Inputs(collection, {"1": query}, None)
    if show_query:
        for qid, text in shown_queries(inputs, output, settings).items():
            print(f"{qid}\t{text}" if query is None else text)
    if query is None or run:
        notice(f"Wrote {search_run(inputs, run, output, settings, keep=False)[1]}")
    elif found := top_documents(collection, query, output, settings):
        rows = [(rank, docno, score, shorten(title)) for rank, (docno, score, title) in enumerate(found, 1)]
        print(render(Table(["rank", "docno", "score", "title"], rows)), end="")
    else:
        notice("No document matches the query.")


@commands.command()
@with_flags
def sweep(
    grid: Annotated[
        list[str], typer.Option(metavar="KEY=V,V,…", help="Values to try; repeat it for more keys.")
    ],
    collection: CollectionPaths = None,
    topics: TopicsFile = None,
    qrels: QrelsFiles = None,
    measure: Annotated[
        list[str] | None,
        typer.Option(
            "--measure", "-m", help="Repeatable; the first picks the best.", show_default="AP, P@10, nDCG@10"
        ),
    ] = None,
    folds: Annotated[int, typer.Option(min=2, help="Folds for the cross-validated figure.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the folds.")] = 0,
    format: Format = "table",
    output: Output = DEFAULT_OUTPUT,
    **settings: Unpack[SearchSettings],
) -> None:
    """Search with each setting of a grid, and give the best one's cross-validated figure."""
    from featmatrix.pipeline.inputs import Inputs
    from featmatrix.pipeline.sweep import sweep_grid
    from featmatrix.report.tables import FORMATS, render

    FORMATS[format]  # A wrong name is refused before the work.
    result = sweep_grid(Inputs(collection, topics, qrels), grid, measure or [], folds, seed, output, settings)
    print(render(result.table, format), end="")
    notice(f"Wrote {len(result.table.rows)} runs in {result.folder}")


@commands.command()
@with_flags
def adjust(
    source: Annotated[Path, typer.Argument(metavar="RUN", help="Any system's run.")],
    run: RunFile = None,
    output: Output = DEFAULT_OUTPUT,
    encoding: Encoding = None,
    **settings: Unpack[AdjustSettings],
) -> None:
    """Add a prior to an existing run, or drop its spam."""
    from featmatrix.formats.files import assume_encoding, plain_name
    from featmatrix.pipeline.adjust import adjusted_run

    path = run or output / "runs" / f"{plain_name(source).removesuffix('.run')}.adjusted.run"
    with assume_encoding(encoding):
        adjusted_run(source, path, settings)
    notice(f"Wrote {path}")


@commands.command()
def features(
    kind: Annotated[
        list[str] | None,
        typer.Argument(
            help="scorers, features, sets, learners, measures or fusion.", show_default="the first three"
        ),
    ] = None,
    plugin: Plugins = None,
    format: Format = "table",
) -> None:
    """List every feature with its parameters; or the learners, measures or fusion methods."""
    from featmatrix.features.custom import load_plugins
    from featmatrix.pipeline.reference import listing

    load_plugins(plugin or [])
    print(listing(kind or ["scorers", "features", "sets"], format), end="")
