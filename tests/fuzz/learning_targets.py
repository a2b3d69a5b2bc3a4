import gzip
import json
from pathlib import Path

import numpy as np

from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.learning import load_model

FROZEN = Path(__file__).parents[1] / "learning" / "frozen"
LETOR = b"# feature 1: bm25\n2 qid:2 1:0.5 2:3 #docid = a topic = EA1 judged = 0\n\n0 qid:10 2:-1e-3 # b\r\n"
LETOR += b"-1 qid:2 1:NULL 3:NaN\n"
CSV = b"qid,docno,f,g,label,judged\n2,007,0.5,,1,true\n10,'=a,1e3,2,0,false\n2,7,1.5,3,0,true\n"


def matrix(path):
    read_matrix(path).to_arrow().validate(full=True)


def model(path):
    loaded = load_model(path)
    loaded.score(loaded.features, np.ones((3, len(loaded.features))), np.array([0, 0, 3]))


def without_checksum(path):
    """So that a change gets past the checksum, to the checks behind it."""
    return json.dumps(
        {key: value for key, value in json.loads(path.read_text()).items() if key != "checksum"}
    ).encode()


TARGETS = {
    "letor": (matrix, [LETOR, gzip.compress(LETOR), b"1 qid:1 1:1 2:2\n0 qid:1 1:3 2:4\n"], ".txt"),
    "matrix_csv": (matrix, [CSV, b'Title;;\nqid;docno;f;label\n1;"a b";2,5;1\n;;;\n2;c;1;0\n'], ".csv"),
    "matrix_parquet": (matrix, [(FROZEN / "matrix-1.parquet").read_bytes()], ".parquet"),
    "model": (
        model,
        [without_checksum(path) for path in sorted(FROZEN.glob("*-1.json")) if "scores" not in path.name],
        ".json",
    ),
}
