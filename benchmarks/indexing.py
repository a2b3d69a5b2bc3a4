"""`build` from raw files against tantivy's indexing, and with `train` against the usual script."""

import sites
import synthetic
from timing import FEATMATRIX, WORK, cleared, peak_memory, peer, print_table, side_by_side

OURS, THEIRS = WORK / "output", WORK / "tantivy"


def build(folder, *flags, collection="docs"):
    inputs = [
        "--collection",
        folder / collection,
        "--topics",
        folder / "topics.txt",
        "--qrels",
        folder / "qrels.txt",
    ]
    return [*FEATMATRIX, "build", *inputs, "--output", OURS, *flags]


def megabytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def main():
    rows = []
    for name, folder in {"AP89-sized": synthetic.news(), "real text": sites.real_text()}.items():
        classic = build(folder, "--features", "classic")
        commands = {"tantivy": peer("tantivy_index", folder / "docs", THEIRS), "ours": classic}
        costs = side_by_side(commands, before=cleared(OURS, THEIRS))
        ours, theirs = costs["ours"].seconds, costs["tantivy"].seconds
        cleared(OURS)()
        memory = peak_memory(classic)
        sizes = f"{megabytes(folder / 'docs'):.0f} MB", f"{megabytes(OURS / 'index'):.0f} MB"
        rows.append(
            [name, *sizes, f"{ours:.2f} s", f"{memory:.0f} MB", f"{theirs:.2f} s", f"{theirs / ours:.1f}×"]
        )
    print_table(
        [
            "collection",
            "text",
            "index",
            "`build --features classic`",
            "memory",
            "tantivy's indexing",
            "faster",
        ],
        rows,
    )

    news = synthetic.news()
    train = [*FEATMATRIX, "train", "--output", OURS]

    def both(*commands):
        return ["sh", "-c", " && ".join(" ".join(f"'{word}'" for word in command) for command in commands)]

    costs = side_by_side(
        {
            "pandas + rank_bm25 + LightGBM": peer(
                "usual_script", news / "docs", news / "topics.txt", news / "qrels.txt", WORK / "usual.run"
            ),
            "`build --features classic`, `train --model lambdamart`": both(
                build(news, "--features", "classic"), [*train, "--model", "lambdamart"]
            ),
            "`build`, `train`": both(build(news), train),
        },
        before=cleared(OURS),
    )
    usual = next(iter(costs.values())).seconds
    print_table(
        ["AP89-sized, from raw files", "time", "faster"],
        [[name, f"{c.seconds:.2f} s", f"{usual / c.seconds:.1f}×"] for name, c in costs.items()],
    )

    costs = side_by_side(
        {name: build(news, "--features", name, "--candidates", "bm25") for name in ("classic", "rich")}, 5
    )
    classic, rich = costs["classic"].seconds, costs["rich"].seconds
    print_table(
        ["`build` with an index", "`classic`", "`rich`", "ratio"],
        [["25 × 1,000 pairs", f"{classic:.2f} s", f"{rich:.2f} s", f"{rich / classic:.1f}×"]],
    )


if __name__ == "__main__":
    main()
