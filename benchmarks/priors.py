"""Streaming a large prior for some of its documents, beside a Python loop and pandas in chunks."""

import sys

import numpy as np
from timing import WORK, print_table, side_by_side

LINES = 10_000_000

WANTED = f"wanted = [f'crawl12-0000wb-{{n:010}}' for n in range(0, {LINES}, int(sys.argv[2]))]"
READERS = {
    "featmatrix": """
from featmatrix.formats.columns import strings
from featmatrix.formats.priors import read_prior
values, lowest = read_prior(sys.argv[1], strings(wanted))
print(f"{values.sum():.0f}", lowest)""",
    "Python loop": """
found, lowest = dict.fromkeys(wanted), 0.0
for line in open(sys.argv[1]):
    docno, text = line.split()
    value = float(text)
    lowest = value if value < lowest else lowest
    if docno in found:
        found[docno] = value
print(f"{sum(found.values()):.0f}", lowest)""",
    "pandas": """
import pandas as pd
index, total, lowest = pd.Index(wanted), 0.0, 0.0
for chunk in pd.read_csv(sys.argv[1], sep=" ", names=["docno", "value"], chunksize=1 << 20):
    total += chunk.value[index.get_indexer(chunk.docno) >= 0].sum()
    lowest = min(lowest, chunk.value.min())
print(f"{total:.0f}", lowest)""",
}


def prior():
    path = WORK / "prior.txt"
    if not path.exists():
        WORK.mkdir(parents=True, exist_ok=True)
        random = np.random.default_rng(0)
        with path.with_suffix(".partial").open("w") as file:
            for numbers in np.split(random.permutation(LINES), 100):
                rows = zip(numbers.tolist(), random.uniform(-22, -16, len(numbers)).tolist(), strict=True)
                file.writelines(f"crawl12-0000wb-{number:010} {value:.9f}\n" for number, value in rows)
        path.with_suffix(".partial").rename(path)
    return path


def main():
    rows = []
    for step in (100, 10):
        scripts = {name: f"import sys\n{WANTED}{code}" for name, code in READERS.items()}
        costs = side_by_side(
            {name: [sys.executable, "-c", s, prior(), step] for name, s in scripts.items()}, 1
        )
        assert len({cost.output for cost in costs.values()}) == 1, costs
        rows.append(
            [f"{LINES // step:,}", *(f"{c.seconds:.1f} s, {c.megabytes:.0f} MB" for c in costs.values())]
        )
    print_table([f"Documents wanted, of {LINES:,}", *READERS], rows)


if __name__ == "__main__":
    main()
