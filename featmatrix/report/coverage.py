"""Judged coverage as tables, and as the CSV files of the bioCADDIE study's scripts."""

from collections.abc import Mapping

import numpy as np

from featmatrix.evaluation.coverage import KINDS, Coverage
from featmatrix.formats.tables import csv_cell
from featmatrix.report.tables import Cell, Table


def _dictionary_order(texts: list[str]) -> list[int]:
    """As R sorts in an English locale: by letters and digits alone, so `10000.out` precedes `1000.out`."""
    keys = [("".join(filter(str.isalnum, text)).casefold(), text.swapcase()) for text in texts]
    return sorted(range(len(texts)), key=keys.__getitem__)


def stats_csv(coverage: Coverage, depth: int) -> str:
    """A row for each file, topic and kind with any document. The column `docno` is their number."""
    runs, topics = _dictionary_order(coverage.runs), _dictionary_order(coverage.topics)
    kinds = {'"no"': 1, '"unjudged"': 2, '"yes"': 0}
    counts = coverage.counts[:, :, coverage.depths.index(depth)][np.ix_(runs, topics, list(kinds.values()))]
    files = [csv_cell(coverage.runs[at], always_quote=True) for at in runs]
    queries = [csv_cell(coverage.topics[at], always_quote=True) for at in topics]
    names = list(kinds)
    rows = zip(np.argwhere(counts).tolist(), counts[counts > 0].tolist(), strict=True)
    lines = (f"{files[run]},{queries[topic]},{names[kind]},{number}\n" for (run, topic, kind), number in rows)
    return '"file","query","rel","docno"\n' + "".join(lines)


def overall_table(topic_sets: Mapping[str, Coverage]) -> Table:
    """Each set of topics at each depth. A single set with no name stands for all topics."""
    rows: list[list[Cell]] = []
    for name, coverage in topic_sets.items():
        for depth, kinds in zip(coverage.depths, coverage.overall().tolist(), strict=True):
            sizes: list[Cell] = [len(coverage.runs), len(coverage.topics), depth]
            rows.append([*([name] if name else []), *sizes, *kinds, sum(kinds[:2]) / depth])
    columns = [*(["set"] if any(topic_sets) else []), "runs", "topics", "k", *KINDS, "Judged@k"]
    return Table(columns, rows, "Documents in the top k, averaged over runs and topics")
