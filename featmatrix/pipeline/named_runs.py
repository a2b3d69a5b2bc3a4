"""Runs as users name them: files, folders, frames, or a dict of those; and matching them to qrels."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from featmatrix.errors import InputError, count, notice, some
from featmatrix.formats.files import PathLike, plain_name
from featmatrix.formats.ids import match_topics, natural_order, respell_docnos
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run
from featmatrix.formats.tables import Source, is_frame, is_path, is_row, source_name

_NOT_RUNS = {".qrels", ".csv", ".json", ".toml", ".md", ".log", ".html", ".png", ".pdf", ".svg", ".parquet"}


def name_runs(runs: Source) -> dict[str, Source]:
    """A name for each run, none of which is read yet. A folder stands for the runs in it."""
    if isinstance(runs, Mapping) and not _is_one_nested_run(runs):
        named = {str(name): source for name, source in runs.items()}
    else:
        is_one = (
            is_path(runs)
            or is_frame(runs)
            or isinstance(runs, Run | Mapping)
            or not hasattr(runs, "__iter__")
        )
        listed = [runs] if is_one else list(runs)
        named = _named([listed] if listed and is_row(listed[0]) else listed)
    if not named:
        raise InputError("no run was given")
    return named


def _is_one_nested_run(runs: Mapping[object, object]) -> bool:
    """`{topic: {docno: score}}`, as against `{name: run}`."""
    return bool(runs) and all(isinstance(one, Mapping) and (not one or is_row(one)) for one in runs.values())


def _named(listed: list[Source]) -> dict[str, Source]:
    sources = [one for item in listed for one in (_files(item) if is_path(item) else [item])]
    short = [_short_name(source, number) for number, source in enumerate(sources, 1)]
    uses = Counter(short)
    named: dict[str, Source] = {}
    for number, (name, source) in enumerate(zip(short, sources, strict=True), 1):
        longer = source_name(source, f"{name} {number}")
        is_shared = (
            uses[name] > 1 and sum(str(one) == longer for one in filter(is_path, sources)) < uses[name]
        )
        named[longer if is_shared else name] = source
    return named


def _short_name(source: Source, number: int) -> str:
    if is_path(source):
        return plain_name(source).removesuffix(".run") or str(source)
    return source.name if isinstance(source, Run) else f"run {number}"


def _files(path: PathLike) -> Iterator[PathLike]:
    if not Path(path).is_dir():
        yield path
        return
    files = sorted(
        (one for one in Path(path).iterdir() if one.name[0] != "."), key=lambda f: natural_order(f.name)
    )
    runs = [one for one in files if one.is_file() and _may_be_run(Path(plain_name(one).lower()))]
    if not runs:
        raise InputError("there is no run file in this folder", path)
    if skipped := [one.name for one in files if one not in runs and one.suffix != ".qrels"]:
        notice(f"In {path}, these are not taken as runs: {some(skipped)}.")
    yield from runs


def _may_be_run(name: Path) -> bool:
    return name.suffix not in _NOT_RUNS and not name.name.startswith(("readme", "qrels", "thumbs.db"))


def label_of(name: str, source: Source) -> str:
    """What a message calls a named run."""
    return source_name(source, name if name.startswith("run ") else f"the run '{name}'")


def qrels_label(source: Source) -> str:
    sources = source if isinstance(source, list | tuple) else [source]
    return " and ".join(map(str, sources)) if all(map(is_path, sources)) else "the qrels"


def spelled_as(qrels: Qrels, run: Run, run_label: str, qrels_name: str) -> Run:
    """The run with the qrels' spelling of topics and docnos, in its own order. They must share a topic."""
    # A run may well hold other topics than the qrels, so it takes many to suspect numbering by position.
    spelling = (
        match_topics(run.topics, qrels.topics, run_label, qrels_name, suspect_from=20) if run.topics else {}
    )
    docnos = respell_docnos(run.docnos, qrels.docnos)
    if docnos is not run.docnos:
        notice(f"{run_label} and {qrels_name} spell docnos differently, as in 46 and 0046; they are matched.")
    return replace(run, topics=[spelling.get(topic, topic) for topic in run.topics], docnos=docnos)


def topics_named(topics: list[str]) -> str:
    return f"{count(len(topics), 'topic')} ({some(topics)})"
