"""Plots of judged coverage, sized for a page of a paper. Users' text is never read as mathematics."""

import io
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from featmatrix.arrays import Floats
from featmatrix.errors import count, shorten
from featmatrix.evaluation.coverage import KINDS, Coverage
from featmatrix.report.tables import cell_text

COLOURS = ("#1b5e97", "#c9ced4", "#e8912d")
"""Dark, light and middling, so that they differ in grey print and for colour-blind readers."""

MOST_LABELS = 75
"""With more topics than this, they are sorted by coverage and not named."""

_STYLE = {
    "text.parse_math": False,
    "text.usetex": False,
    "font.size": 8,
    "axes.titlesize": 8.5,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "xtick.major.size": 0,
    "ytick.major.width": 0.6,
    "pdf.fonttype": 42,  # Publishers refuse matplotlib's default, Type 3.
    "svg.hashsalt": "featmatrix",
}
_UNDATED = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def coverage_plots(topic_sets: Mapping[str, Coverage], format: str) -> Iterator[tuple[str, bytes]]:
    """The name and the content of each plot file. Sets of topics stand side by side."""
    depths = next(iter(topic_sets.values())).depths
    for depth in [*depths, None]:
        with mpl.rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
            warnings.filterwarnings("ignore", "Glyph .* missing from font")
            figure = _across_depths(topic_sets) if depth is None else _by_topic(topic_sets, depth)
            _add_legend(figure, topic_sets, depth or depths[-1])
            content = io.BytesIO()
            figure.savefig(content, format=format, dpi=300, metadata=_UNDATED[format])
        yield f"{'overall' if depth is None else f'topics.{depth}'}.{format}", content.getvalue()


def _add_legend(figure: Figure, topic_sets: Mapping[str, Coverage], depth: int) -> None:
    handles = [
        Patch(color=colour, label=kind.capitalize()) for kind, colour in zip(KINDS, COLOURS, strict=True)
    ]
    if any(
        (one.counts[:, :, one.depths.index(depth)].sum(axis=2) < depth).any() for one in topic_sets.values()
    ):
        handles.append(Patch(facecolor="white", edgecolor="grey", linewidth=0.6, label="List ended"))
    spacing: dict[str, Any] = {"handlelength": 0.9, "handletextpad": 0.4, "columnspacing": 0.9}
    figure.legend(
        handles=handles, loc="outside upper center", ncols=4, frameon=False, fontsize=7.5, **spacing
    )


def _panels(
    topic_sets: Mapping[str, Coverage], widths: list[int], inches: float
) -> tuple[Figure, list[Axes]]:
    figure = Figure((inches, 2.7), layout="constrained")
    panels = list(figure.subplots(1, len(widths), sharey=True, width_ratios=widths, squeeze=False)[0])
    for axes, (name, coverage) in zip(panels, topic_sets.items(), strict=True):
        sizes = f"{count(len(coverage.topics), 'topic')}, {count(len(coverage.runs), 'run')}"
        if name:
            axes.set_title(f"{_label(name)}\n{sizes}")
    return figure, panels


def _label(text: str) -> str:
    return shorten(cell_text(text), 24)


def _stack(axes: Axes, heights: Floats, width: float) -> None:
    """Bars drawn as one outline for each kind, which is quick however many there are."""
    tops = np.cumsum(heights, axis=1)
    edges = (np.arange(len(heights))[:, None] + [-width / 2, width / 2]).ravel()
    # Tallest first, each over the last, so that no seam shows between them.
    for kind in reversed(range(len(KINDS))):
        if width == 1:
            axes.fill_between(edges, np.repeat(tops[:, kind], 2), color=COLOURS[kind], linewidth=0)
        else:
            outline = (tops[:, kind, None] * [0, 1, 1, 0]).ravel()
            axes.fill(np.repeat(edges, 2), outline, color=COLOURS[kind], linewidth=0)
    axes.set_xlim(-0.7, len(heights) - 0.3)


def _by_topic(topic_sets: Mapping[str, Coverage], depth: int) -> Figure:
    sizes = [len(coverage.topics) for coverage in topic_sets.values()]
    is_named = sum(sizes) <= MOST_LABELS
    inches = min(max(0.9 + 0.22 * sum(sizes), 3.4), 7.0)
    figure, panels = _panels(topic_sets, [max(size, sum(sizes) // 6) for size in sizes], inches)
    for axes, coverage in zip(panels, topic_sets.values(), strict=True):
        heights = coverage.by_topic()[:, coverage.depths.index(depth)]
        if is_named:
            _stack(axes, heights, 0.8)
            labels = [_label(topic) for topic in coverage.topics]
            fits = 0.075 * max(map(len, labels)) * sum(sizes) < inches - 1
            axes.set_xticks(range(len(labels)), labels, rotation=0 if fits else 90)
            axes.tick_params("x", labelsize=7 if sum(sizes) <= 55 else 5.5)
            axes.set_xlabel("Topic")
        else:
            _stack(axes, heights[np.lexsort((-heights[:, 0], -heights[:, :2].sum(axis=1).round(9)))], 1)
            axes.tick_params("x", length=3, width=0.6)
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
            axes.set_xlabel("Topics, best judged first")
    runs = {len(coverage.runs) for coverage in topic_sets.values()}
    mean = "" if runs == {1} else "\n(mean over runs)" if len(runs) > 1 else f"\n(mean of {runs.pop()} runs)"
    panels[0].set(ylim=(0, depth), ylabel=f"Documents in the top {depth}{mean}")
    panels[0].yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    return figure


def _across_depths(topic_sets: Mapping[str, Coverage]) -> Figure:
    """Shares of k, so that the top 5 can be read beside the top 1,000. Short lists leave a gap."""
    depths = next(iter(topic_sets.values())).depths
    bars = len(depths) * len(topic_sets)
    figure, panels = _panels(topic_sets, [1] * len(topic_sets), min(max(0.9 + 0.45 * bars, 3.4), 7.0))
    for axes, coverage in zip(panels, topic_sets.values(), strict=True):
        shares = 100 * coverage.overall() / np.array(depths)[:, None]
        _stack(axes, shares, 0.72)
        for (at, kind), share in np.ndenumerate(shares):
            if share >= 6 and bars <= 20:
                middle, colour = shares[at, :kind].sum() + share / 2, "black" if kind else "white"
                axes.text(at, middle, f"{share:.0f}", ha="center", va="center_baseline", color=colour, size=7)
        named = range(0, len(depths), -(-bars // 24))
        axes.set_xticks(named, [f"{depths[at]:,}" for at in named])
        axes.set_xlabel("Depth k")
    panels[0].set(ylim=(0, 100), ylabel="Share of the top k (%)")
    return figure
