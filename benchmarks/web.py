"""Indexing a real site, with anchors and PageRank, against its parser alone and BeautifulSoup feeding tantivy."""

from indexing import OURS, THEIRS
from sites import KERNEL, KERNEL_URL
from timing import FEATMATRIX, cleared, peer, print_table, side_by_side


def main():
    ours = [*FEATMATRIX, "index", "--collection", KERNEL, "--base-url", KERNEL_URL, "--output", OURS]
    costs = side_by_side(
        {"`featmatrix index`": ours, "selectolax alone, on two processes": peer("html_alone", KERNEL)},
        7,
        cleared(OURS),
    )
    costs |= side_by_side(
        {"BeautifulSoup feeding tantivy": peer("html_soup", KERNEL, THEIRS)}, 1, cleared(THEIRS)
    )
    own = next(iter(costs.values())).seconds
    rows = [[name, f"{cost.seconds:.2f} s", f"{own / cost.seconds:.2f}"] for name, cost in costs.items()]
    print_table(["linux-doc-6.1: 3,185 pages, 128 MB", "time", "ours ÷ this"], rows)


if __name__ == "__main__":
    main()
