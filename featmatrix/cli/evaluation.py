"""The commands that work on runs alone: eval, compare, coverage and fuse."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from featmatrix.cli.options import DEFAULT_OUTPUT, Encoding, Format, Output
from featmatrix.errors import InputError, notice, shorten

commands = typer.Typer()

QrelsFile = Annotated[str, typer.Argument(metavar="QRELS", help="The judgments.", show_default=False)]
RunFiles = Annotated[list[str], typer.Argument(metavar="RUN...", help="Run files, or folders of them.")]
MoreQrels = Annotated[
    list[str] | None,
    typer.Option("--qrels", metavar="FILE", help="More judgments to join to QRELS. Repeatable."),
]
Level = Annotated[int, typer.Option("-l", "--level", min=0, help="The lowest relevant label.")]
Complete = Annotated[
    bool,
    typer.Option(
        "-c",
        "--complete",
        help="Use all topics of the qrels; a missing one counts 0.",
    ),
]
PerTopic = Annotated[bool, typer.Option("-q", "--per-topic", help="Give each topic's values too.")]


def _measures(default: str) -> typer.models.OptionInfo:
    text = (
        "A measure, such as map, P.5,10, nDCG@10 or 'RBP(p=0.9)', or a set: official, all_trec. Repeatable."
    )
    option: typer.models.OptionInfo = typer.Option(
        "-m", "--measure", metavar="MEASURE", help=text, show_default=default
    )
    return option


@commands.command("eval")
def eval_(
    qrels: QrelsFile,
    run: Annotated[str, typer.Argument(metavar="RUN", help="The run, or - for standard input.")],
    measures: Annotated[list[str] | None, _measures("official")] = None,
    per_topic: PerTopic = False,
    complete: Complete = False,
    no_summary: Annotated[
        bool, typer.Option("-n", "--nosummary", help="Leave out the rows for all.")
    ] = False,
    level: Level = 1,
    judged_only: Annotated[
        bool, typer.Option("-J", "--judged-only", help="Drop unjudged documents first.")
    ] = False,
    depth: Annotated[
        int | None,
        typer.Option("-M", "--depth", min=1, help="Keep so many documents a topic."),
    ] = None,
    more_qrels: MoreQrels = None,
    encoding: Encoding = None,
) -> None:
    """Evaluate a run, with trec_eval's flags, figures and layout."""
    from featmatrix.formats.files import assume_encoding
    from featmatrix.pipeline.evaluate import Scope, trec_eval_lines

    if qrels == run == "-":
        raise InputError("only one of the qrels and the run can come from standard input")
    scope, sources = Scope(complete, depth, judged_only), [qrels, *(more_qrels or [])]
    with assume_encoding(encoding):
        sys.stdout.writelines(
            trec_eval_lines(
                sources, run, measures or [], scope, rel=level, per_topic=per_topic, summary=not no_summary
            )
        )


@commands.command()
def compare(
    qrels: QrelsFile,
    runs: RunFiles,
    baseline: Annotated[
        str | None, typer.Option(metavar="RUN", help="The run to compare with.", show_default="the first")
    ] = None,
    measures: Annotated[list[str] | None, _measures("AP, P@10, nDCG@10, RR")] = None,
    test: Annotated[str, typer.Option(metavar="t|wilcoxon|randomisation", help="The paired test.")] = "t",
    band: Annotated[
        float,
        typer.Option(
            "--band", "--tie-band", help="A tie is within this share of the baseline; 0.1 is usual."
        ),
    ] = 0.0,
    alpha: Annotated[float, typer.Option(help="TRisk counts a loss 1 + alpha times.")] = 1.0,
    topics: Annotated[Path | None, typer.Option(metavar="FILE", help="Topics, to show their text.")] = None,
    extremes: Annotated[int, typer.Option(min=0, help="Topics to list that gained, and lost, most.")] = 3,
    brief: Annotated[bool, typer.Option("--brief", help="Print only the table of means.")] = False,
    per_topic: PerTopic = False,
    complete: Complete = False,
    level: Level = 1,
    format: Format = "table",
    seed: Annotated[int, typer.Option(help="For the bootstrap and the randomisation test.")] = 0,
    more_qrels: MoreQrels = None,
    encoding: Encoding = None,
) -> None:
    """Set runs side by side against a baseline: means, significance, wins and losses."""
    from featmatrix.evaluation.comparison import Settings
    from featmatrix.evaluation.names import DEFAULT_MEASURES
    from featmatrix.formats.files import assume_encoding
    from featmatrix.pipeline.compare import comparison_of, topic_texts
    from featmatrix.report.comparison import tables_for
    from featmatrix.report.tables import FORMATS, render

    FORMATS[format]  # A wrong name is refused before the work.
    settings, sources = Settings(test, band, alpha, seed), [qrels, *(more_qrels or [])]
    with assume_encoding(encoding):
        comparison = comparison_of(
            sources, runs, measures or DEFAULT_MEASURES, baseline, settings, complete=complete, rel=level
        )
        texts = topic_texts(topics, comparison.topics) if topics else None
    tables = tables_for(format, comparison, brief=brief, per_topic=per_topic, extremes=extremes, texts=texts)
    sys.stdout.write(render(tables, format))


@commands.command()
def coverage(
    qrels: QrelsFile,
    runs: RunFiles,
    k: Annotated[
        list[str] | None, typer.Option("-k", metavar="LIST", help="The depths.", show_default="5,10,20")
    ] = None,
    train: Annotated[
        str | None, typer.Option(metavar="FILE", help="Short for --topic-set train=FILE.")
    ] = None,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="Short for --topic-set test=FILE.")] = None,
    topic_sets: Annotated[
        list[str] | None,
        typer.Option(
            "--topic-set",
            metavar="NAME=FILE",
            help="Topic ids, topics or qrels, plotted side by side. Repeatable.",
        ),
    ] = None,
    plots: Annotated[
        str, typer.Option("--plots", "--plot-format", metavar="png|pdf|svg|none", help="The plots' form.")
    ] = "png",
    format: Format = "table",
    more_qrels: MoreQrels = None,
    output: Output = DEFAULT_OUTPUT,
    encoding: Encoding = None,
) -> None:
    """Count the relevant, non-relevant and unjudged documents in the top k of runs, and plot them."""
    from featmatrix.formats.files import assume_encoding
    from featmatrix.pipeline.coverage import measure_coverage
    from featmatrix.report.coverage import overall_table
    from featmatrix.report.tables import FORMATS, render

    if format in ("png", "pdf", "svg"):
        plots, format = format, "table"
    FORMATS[format]  # A wrong name is refused before the work.
    sets = {name: file for name, file in (("train", train), ("test", test)) if file}
    for text in topic_sets or []:
        name, equals, file = text.partition("=")
        name, file = (name, file) if equals and name and not Path(text).exists() else (Path(text).name, text)
        if name in sets:
            raise InputError(
                f"two topic sets are named '{shorten(name)}': name them as in --topic-set NAME=FILE"
            )
        sets[name] = file
    with assume_encoding(encoding):
        by_set = measure_coverage([qrels, *(more_qrels or [])], runs, k or "5,10,20", sets, output, plots)
    sys.stdout.write(render(overall_table(by_set), format))
    notice(f"Wrote the counts{' and the plots' * (plots != 'none')} to {output / 'coverage'}.")


@commands.command()
def fuse(
    runs: RunFiles,
    method: Annotated[
        str, typer.Option(metavar="SPEC", help="rrf(k=60), rbc(phi=0.8), combsum(norm=minmax) or combmnz.")
    ] = "rrf",
    weights: Annotated[
        str | None, typer.Option(metavar="LIST", help="A weight for each run: 0.7,0.3.")
    ] = None,
    depth: Annotated[
        int | None, typer.Option(min=1, help="Documents to keep a topic.", show_default="all")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The fused run's name.", show_default="the method's")
    ] = None,
    run: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The run to write; - prints it.", show_default="DIR/runs/NAME.run"),
    ] = None,
    output: Output = DEFAULT_OUTPUT,
    encoding: Encoding = None,
) -> None:
    """Fuse runs into one."""
    from featmatrix.formats.files import assume_encoding
    from featmatrix.formats.output import file_name, locked
    from featmatrix.pipeline.fuse import fused_run
    from featmatrix.pipeline.named_runs import name_runs
    from featmatrix.pipeline.run_files import save_run

    try:
        numbers = None if weights is None else [float(weight) for weight in weights.split(",")]
    except ValueError:
        raise InputError(
            f"--weights takes numbers with commas between, not '{shorten(weights or '')}'"
        ) from None
    sources = name_runs(runs)
    with assume_encoding(encoding):
        fused = fused_run(sources, method, numbers, depth, name)
    if run is None:
        run = output / "runs" / f"{file_name(name or method)}.run"
        with locked(output):
            save_run(fused, run, sources.values())
    else:
        save_run(fused, run, sources.values())
    notice(f"Wrote {run}.")
