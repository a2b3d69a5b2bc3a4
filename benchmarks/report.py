"""The report's time beside that of `build` and `train`, and its size, for 225 topics and for 7,000."""

import shutil
import statistics

from synthetic import SUBJECTS, Newsroom
from timing import DATA, FEATMATRIX, WORK, print_table, run_once

PASSAGES, TOPICS = 100_000, 7_000


def many_topics():
    """Passages with titles and long docnos, and so many that few are shown for two topics."""
    folder = WORK / "many-topics"
    if not (folder / "qrels.txt").exists():
        folder.mkdir(parents=True, exist_ok=True)
        room = Newsroom()
        with (folder / "docs.tsv").open("w") as file:
            file.write("docno\ttitle\ttext\n")
            for number in range(PASSAGES):
                title, text = (" ".join(room.write(number % SUBJECTS, size, 0.2)) for size in (8, 60))
                file.write(f"crawl12-0000wb-{number:010}\t{title}\t{text}\n")
        topics = (f"{topic}\t{' '.join(room.write(topic % SUBJECTS, 8, 0.4))}\n" for topic in range(TOPICS))
        (folder / "topics.tsv").write_text("".join(topics))
        judged = (
            f"{topic} 0 crawl12-0000wb-{topic % SUBJECTS + SUBJECTS * int(step):010} 1\n"
            for topic in range(TOPICS)
            for step in room.random.choice(PASSAGES // SUBJECTS, 20, replace=False)
        )
        (folder / "qrels.txt").write_text("".join(judged))
    return folder / "docs.tsv", folder / "topics.tsv", folder / "qrels.txt"


def measure(name, files, build_flags, train_flags, repeats):
    output = WORK / "report-output"
    inputs = [
        word for pair in zip(("--collection", "--topics", "--qrels"), files, strict=True) for word in pair
    ]
    steps = [["build", *inputs, *build_flags], ["train", *train_flags], ["report"]]
    times = []
    for _ in range(repeats):
        shutil.rmtree(output, ignore_errors=True)
        times.append([run_once([*FEATMATRIX, *step, "--output", output]).seconds for step in steps])
    build, train, report = map(statistics.median, zip(*times, strict=True))
    megabytes = (output / "report.html").stat().st_size / 1e6
    return [
        name,
        f"{build + train:.2f} s",
        f"{report:.2f} s",
        f"{report / (build + train):.2f}",
        f"{megabytes:.1f} MB",
    ]


def main():
    cranfield = [
        DATA / "cranfield" / name for name in ("cran.all.1400.xml", "topics.tsv", "cranqrel.trec.txt")
    ]
    cases = [
        ("Cranfield, 225 topics, all defaults", cranfield, [], [], 3),
        ("Cranfield, `--folds 5`", cranfield, [], ["--folds", 5], 1),
    ] * DATA.is_dir()
    short = ["--depth", 30, "--features", "classic"], ["--model", "linear", "--folds", 2]
    cases.append(("7,000 made-up topics, top 30, `classic`, `linear`", many_topics(), *short, 1))
    print_table(
        ["Input", "`build` + `train`", "`report`", "Ratio", "Size"], [measure(*case) for case in cases]
    )


if __name__ == "__main__":
    main()
