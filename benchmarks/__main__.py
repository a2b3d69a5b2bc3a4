"""Usage: python benchmarks [NAME…]. Runs every benchmark, or the named ones, and prints Markdown tables."""

import subprocess
import sys

from timing import HERE

NAMES = [
    "quality",
    "indexing",
    "web",
    "retrieval",
    "evaluation",
    "learning",
    "priors",
    "report",
    "everything",
    "scale",
]

for name in sys.argv[1:] or NAMES:
    print(f"## {name}\n", flush=True)
    subprocess.run([sys.executable, HERE / f"{name}.py"], check=True)
