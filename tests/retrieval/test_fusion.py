import json
import os
import subprocess
import sys
from itertools import permutations

import numpy as np
import pytest

from featmatrix.errors import InputError
from featmatrix.pipeline.fuse import fuse

A, B = {"1": {"a": 3.0, "b": 2.0, "c": 1.0}}, {"01": {"c": -1.0, "d": -5.0}, "2": {"a": 1.0}}

RANX = """
import json, sys
from ranx import Run, fuse
runs, cases = json.load(sys.stdin)
fused = [fuse([Run(run) for run in runs], norm, method, params) for method, norm, params in cases]
json.dump([run.to_dict() for run in fused], sys.stdout)
"""


def scores_of(frame):
    return {qid: dict(zip(rows.docno, rows.score, strict=True)) for qid, rows in frame.groupby("qid")}


def test_fusion_agrees_with_ranx(tmp_path):
    random = np.random.default_rng(0)
    runs = [
        {
            topic: {f"d{at}": random.random() * 9 for at in random.choice(40, 20, replace=False)}
            for topic in "123"
        }
        for _ in range(3)
    ]
    cases = {
        ("rrf", None): ("rrf", None, {}),
        ("rrf(k=10)", None): ("rrf", None, {"k": 10}),
        ("rbc(phi=0.6)", None): ("rbc", None, {"phi": 0.6}),
        ("combsum", (0.5, 0.3, 0.2)): ("wsum", "min-max", {"weights": [0.5, 0.3, 0.2]}),
    }
    norms = {"minmax": "min-max", "zscore": "zmuv", "sum": "sum", "max": "max", "none": None}
    cases |= {
        (f"comb{kind}(norm={ours})", None): (kind, norms[ours], {})
        for kind in ("sum", "mnz")
        for ours in norms
    }
    # Uncompiled, in a process of its own: compiling would take ranx minutes.
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "IR_DATASETS_HOME": str(tmp_path)}
    request = json.dumps([runs, list(cases.values())])
    reply = subprocess.run(
        [sys.executable, "-c", RANX], input=request, env=environment, capture_output=True, text=True
    )
    assert reply.returncode == 0, reply.stderr
    for (method, weights), expected in zip(cases, json.loads(reply.stdout), strict=True):
        ours = scores_of(fuse(runs, method, weights=weights))
        assert ours == {topic: pytest.approx(one) for topic, one in expected.items()}, method


def test_topics_are_matched_and_one_that_a_run_lacks_is_kept(caplog):
    fused = fuse({"a": A, "b": B}, "combmnz")
    assert list(zip(fused.qid, fused.docno, fused.score, strict=True)) == [
        ("1", "c", 2),
        ("1", "a", 1),
        ("1", "b", 0.5),
        ("1", "d", 0),
        ("2", "a", 0),
    ]
    assert "lacks 1 topic (2)" in caplog.text
    assert fuse([A, B], depth=1, weights=[1, 0]).docno.tolist() == ["a", "a"]


def test_the_order_of_the_runs_changes_nothing():
    random = np.random.default_rng(1)
    runs = [
        {
            topic: {f"d{at}": rank for rank, at in enumerate(random.permutation(30))}
            for topic in random.permutation(9)
        }
        for _ in range(3)
    ]
    first, *others = (fuse(list(order)) for order in permutations(runs))
    assert all(first.equals(other) for other in others)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "rff"}, "did you mean 'rrf'"),
        ({"method": "rbc(phi=1)"}, "below 1"),
        ({"method": "combsum(norm=max)"}, "negative scores"),
        ({"weights": [1]}, "2 runs, but 1 weight"),
        ({"weights": [1, float("nan")]}, "at least 0"),
    ],
)
def test_bad_settings_are_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        fuse([A, B], **arguments)


def test_the_command_writes_a_run_and_never_over_an_input(cli, tmp_path):
    (tmp_path / "a.run").write_text("1 Q0 a 1 2 x\n1 Q0 b 2 1 x\n")
    (tmp_path / "b.run").write_text("1 Q0 b 1 2 y\n")
    cli("fuse", "a.run", "b.run", "--method", "rbc(phi=0.5)", "--name", "both")
    assert (tmp_path / "output/runs/both.run").read_text() == "1 Q0 b 1 0.75 both\n1 Q0 a 2 0.5 both\n"
    assert cli("fuse", "a.run", "b.run", "--weights", "1,0", "--run", "-").stdout.startswith(
        "1 Q0 a 1 0.01639"
    )
    assert "is an input" in cli("fuse", "a.run", "b.run", "--run", "b.run", status=2).stderr
    assert (tmp_path / "b.run").read_text() == "1 Q0 b 1 2 y\n"
