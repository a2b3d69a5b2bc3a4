"""`build` at ten times AP89's size: as many files, as one file, and as millions of short passages."""

import re
import shutil

import synthetic
from indexing import OURS, build, megabytes
from timing import FEATMATRIX, cleared, peak_memory, print_table, run_once


def one_file(folder):
    if not (path := folder / "one" / "all.trec").exists():
        path.parent.mkdir(exist_ok=True)
        with path.open("wb") as whole:
            for file in sorted((folder / "docs").iterdir()):
                whole.write(file.read_bytes())
    return "one"


def passages(folder):
    """Each story in pieces of five lines, about 55 words, as MS MARCO's TSV. The first keeps the story's docno."""
    if not (path := folder / "passages" / "collection.tsv").exists():
        path.parent.mkdir(exist_ok=True)
        with path.open("w") as table:
            for file in sorted((folder / "docs").iterdir()):
                for docno, text in re.findall(
                    r"<DOCNO> (\S+).*?<TEXT>\n(.*?)\n</TEXT>", file.read_text(), re.DOTALL
                ):
                    lines = text.split("\n")
                    table.writelines(
                        f"{docno}{f'.{at}' if at else ''}\t{' '.join(lines[at : at + 5])}\n"
                        for at in range(0, len(lines), 5)
                    )
    return "passages"


def main():
    rows = []
    for form, make in {
        "TREC files": lambda _: "docs",
        "one TREC file": one_file,
        "passages in one TSV": passages,
    }.items():
        for scale in (1, 10):
            folder = synthetic.news(scale)
            command = build(folder, collection=make(folder))
            cleared(OURS)()
            memory = peak_memory(command, private=True)
            cleared(OURS)()
            cost = run_once(command)
            sizes = f"{megabytes(folder / make(folder)):,.0f} MB", f"{megabytes(OURS / 'index'):,.0f} MB"
            rows.append(
                [
                    f"{form}, {scale}×",
                    cost.output.split()[1].rstrip(","),
                    *sizes,
                    f"{cost.seconds:.1f} s",
                    f"{memory:,.0f} MB",
                ]
            )
    print_table(["collection", "documents", "text", "index", "`build`, all defaults", "private memory"], rows)

    folder, rows = synthetic.news(10), []
    index = [*FEATMATRIX, "index", "--collection", folder / "docs", "--output", OURS]
    cleared(OURS)()
    rows.append(["index it", f"{run_once(index).seconds:.1f} s"])
    rows.append(["open the index again", f"{run_once(index).seconds:.1f} s"])
    added = folder / "added.trec"
    added.write_text(next((folder / "docs").iterdir()).read_text().replace("<DOCNO> AP", "<DOCNO> NEW"))
    rows.append(["add one file", f"{run_once([*index, '--collection', added]).seconds:.1f} s"])
    for scorer in ("bm25", "sdm"):
        search = [
            *FEATMATRIX,
            "search",
            *index[4:],
            "--collection",
            added,
            "--topics",
            folder / "topics.1000.txt",
            "--scorer",
            scorer,
        ]
        rows.append([f"search 1,000 topics with `{scorer}`", f"{run_once(search).seconds:.1f} s"])
    print_table(["TREC files, 10×", "time"], rows)

    news, folder = synthetic.news(), OURS.with_name("ten-million")
    folder.mkdir(exist_ok=True)
    topics = [line.split(".   ")[1] for line in (news / "topics.1000.txt").read_text().splitlines()]
    judged = {}
    for qid, _, docno, label in map(str.split, (news / "qrels.txt").read_text().splitlines()):
        judged.setdefault(int(qid) - 1, []).append(f"0 {docno} {label}\n" if label == "1" else "")
    (folder / "topics.txt").write_text(
        "".join(f"{n}\t{topics[n % 25]} {topics[n // 25].split()[n % 20]}\n" for n in range(10_000))
    )
    (folder / "qrels.txt").write_text(
        "".join(f"{n} {line}" for n in range(10_000) for line in judged[n % 25] if line)
    )
    command = build(folder, "--features", "classic", "--candidates", "bm25", collection=news / "docs")
    costs = {
        "`build --features classic`": run_once(command),
        "`train`": run_once([*FEATMATRIX, "train", "--output", OURS]),
    }
    rows = [[name, f"{cost.seconds:.0f} s", f"{cost.megabytes:,.0f} MB"] for name, cost in costs.items()]
    print_table(
        [
            costs["`build --features classic`"].output.splitlines()[2].split()[1] + " rows",
            "time",
            "resident memory",
        ],
        rows,
    )
    shutil.rmtree(OURS)


if __name__ == "__main__":
    main()
