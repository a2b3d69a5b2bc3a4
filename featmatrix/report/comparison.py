"""The tables of a comparison."""

import math
from collections.abc import Mapping
from dataclasses import replace

from featmatrix.errors import count, shorten
from featmatrix.evaluation.comparison import Comparison, Contrast
from featmatrix.report.tables import Cell, Figure, Table, cell_text, p_value, signed


def mean_cell(comparison: Comparison, run: str, measure: str) -> Figure:
    """A mean with its mark of significance, and for RBP its residual: `0.8438+0.0221‡`."""
    mean = comparison.mean(run, measure)
    residual = comparison.residuals.get(measure)
    text = cell_text(mean) + (f"+{cell_text(comparison.mean(run, residual))}" if residual else "")
    contrast = comparison.contrasts.get(run, {}).get(measure)
    return Figure(mean, text, contrast.mark if contrast else "")


def marks_note(comparison: Comparison) -> str:
    test = comparison.settings.test_title
    return f"† p < 0.05, ‡ p < 0.01 against {comparison.baseline} ({test}, Holm-corrected for each measure)."


def means_table(comparison: Comparison, title: str | None = None) -> Table:
    """A row for each run, and a column for each measure."""
    rows: list[list[Cell]] = [
        [run, *(mean_cell(comparison, run, measure) for measure in comparison.shown)]
        for run in comparison.runs
    ]
    title = f"Means over {count(len(comparison.topics), 'topic')}" if title is None else title
    return Table(
        ["run", *comparison.shown], rows, title, [marks_note(comparison)] * bool(comparison.contrasts)
    )


def _pairs(comparison: Comparison) -> list[tuple[str, str, Contrast]]:
    return [
        (run, name, one[name]) for name in comparison.measures for run, one in comparison.contrasts.items()
    ]


def differences_table(comparison: Comparison) -> Table:
    def row(run: str, measure: str, one: Contrast) -> list[Cell]:
        change = Figure(one.relative, "" if math.isnan(one.relative) else f"{one.relative:+z.1%}")
        interval = [signed(one.low), signed(one.high)]
        return [measure, run, signed(one.difference), change, *interval, p_value(one.p), _holm_cell(one)]

    columns = ["measure", "run", "difference", "change", "95% CI from", "to", "p", "p (Holm)"]
    note = f"Bootstrap intervals; p by the {comparison.settings.test_title}, two-sided."
    return Table(
        columns, [row(*pair) for pair in _pairs(comparison)], f"Against {comparison.baseline}", [note]
    )


def _holm_cell(contrast: Contrast) -> Figure:
    return p_value(contrast.p_holm, contrast.mark)


def _tally(one: Contrast) -> list[Cell]:
    return [one.wins, one.ties, one.losses, one.win_ratio, one.gained, one.lost, one.gain_ratio, one.trisk]


def wins_table(comparison: Comparison) -> Table:
    columns = ["measure", "run", "win", "tie", "loss", "win/loss", "Σwin", "Σloss", "Σwin/Σloss", "TRisk"]
    rows = [[measure, run, *_tally(one)] for run, measure, one in _pairs(comparison)]
    band, alpha = comparison.settings.band, comparison.settings.alpha
    tie = f"A tie is within {100 * band:g}% of the baseline's value. " if band else ""
    note = f"{tie}TRisk has α = {alpha:g}; beyond about ±2, the risk or the gain is significant."
    return Table(columns, rows, f"Wins and losses against {comparison.baseline}", [note])


def extremes_table(comparison: Comparison, most: int = 3, texts: Mapping[str, str] | None = None) -> Table:
    """The topics that gained and lost most, by the first measure."""
    measure = comparison.measures[0]
    rows: list[list[Cell]] = []
    for run, contrasts in comparison.contrasts.items():
        gains, losses = comparison.extremes(run, measure, most)
        for at in [*gains, *reversed(losses)]:
            topic = comparison.topics[at]
            values = [float(comparison.values[name][measure][at]) for name in (comparison.baseline, run)]
            text = [shorten(" ".join(texts.get(topic, "").split()))] if texts else []
            rows.append([run, topic, *values, signed(float(contrasts[measure].differences[at])), *text])
    columns = ["run", "topic", "baseline", "value", "difference", *(["text"] if texts else [])]
    return Table(columns, rows, f"Topics that gained and lost most, by {measure}")


def per_topic_table(comparison: Comparison) -> Table:
    measures = list(comparison.values[comparison.baseline])
    rows: list[list[Cell]] = [
        [run, topic, *row]
        for run, values in comparison.values.items()
        for topic, *row in zip(comparison.topics, *(values[name].tolist() for name in measures), strict=True)
    ]
    return Table(["run", "qid", *measures], rows, "Per topic")


def summary_table(comparison: Comparison) -> Table:
    """Everything but the per-topic values, for programs: a row for each run and measure."""
    columns = ["run", "measure", "baseline", "topics", "mean", "residual", "difference", "ci_low", "ci_high"]
    columns += ["p", "p_holm", "mark", "wins", "ties", "losses", "win_loss_ratio", "sum_wins", "sum_losses"]
    columns += ["sum_ratio", "trisk"]
    rows = []
    for run in comparison.runs:
        for measure in comparison.shown:
            residual = comparison.residuals.get(measure)
            row: list[Cell] = [run, measure, comparison.baseline, len(comparison.topics)]
            row += [comparison.mean(run, measure), comparison.mean(run, residual) if residual else math.nan]
            if one := comparison.contrasts.get(run, {}).get(measure):
                row += [
                    one.difference,
                    one.low,
                    one.high,
                    p_value(one.p),
                    _holm_cell(one),
                    one.mark,
                    *_tally(one),
                ]
            rows.append(row + ["" if name == "mark" else math.nan for name in columns[len(row) :]])
    return Table(columns, rows, "summary")


def tables_for(
    format: str,
    comparison: Comparison,
    *,
    brief: bool = False,
    per_topic: bool = False,
    extremes: int = 3,
    texts: Mapping[str, str] | None = None,
) -> list[Table]:
    """What `compare` prints. A CSV file holds one table, and JSON has the summary in its long form."""
    topics = [per_topic_table(comparison)] if per_topic else []
    if format == "csv":
        return topics or [summary_table(comparison)]
    moved = extremes_table(comparison, extremes, texts)
    if format == "json":
        titled = [replace(table, title="per_topic") for table in topics]
        return [summary_table(comparison), replace(moved, title="extremes"), *titled]
    details = [] if brief else [differences_table(comparison), wins_table(comparison), moved]
    return [means_table(comparison), *(table for table in details if table.rows), *topics]
