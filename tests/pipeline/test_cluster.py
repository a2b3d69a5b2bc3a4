import os
import signal
import sys
from pathlib import Path

import pytest

import featmatrix
from featmatrix import sample
from featmatrix.features.registry import FEATURES
from featmatrix.index import tasks

distributed = pytest.importorskip("distributed")
cloudpickle = pytest.importorskip("cloudpickle")


class DiesOnce(distributed.WorkerPlugin):
    """Kills the first worker to finish a task of indexing, before the client has the result."""

    def __init__(self, mark):
        self.mark = mark

    def setup(self, worker):
        from featmatrix.index import scope

        scope.SHARD_DOCUMENTS = 50

    def transition(self, key, start, finish, **_):
        if finish == "memory" and "run_task" in str(key):
            try:
                Path(self.mark).touch(exist_ok=False)
            except FileExistsError:
                return
            os.kill(os.getpid(), signal.SIGKILL)


def test_two_workers_of_which_one_dies_give_the_same_matrix_and_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "SEGMENT_BYTES", 30_000)
    monkeypatch.setattr("featmatrix.index.scope.SHARD_DOCUMENTS", 50)
    (tmp_path / "docs").mkdir()
    records = [f"{record}</DOC>\n" for record in sample.COLLECTION.read_text().split("</DOC>")[:-1]]
    for start in range(10):
        (tmp_path / "docs" / str(start)).write_text("".join(records[start::10]))

    def results(output, **where):
        def title_size(document):
            return len(document["title"])

        inputs, where = (tmp_path / "docs", sample.TOPICS), where | {"output": tmp_path / output}
        matrix = featmatrix.build(
            *inputs, sample.QRELS, features=["rich", "sdm", title_size], candidates="rm3", **where
        )
        featmatrix.search(*inputs, scorer="rm3(base=sdm)", **where)
        featmatrix.search(
            inputs[0], {"1": "ferry fares"}, scorer="fdm", **where
        )  # One topic: shared out by shards.
        featmatrix.train(model="linear", output=tmp_path / output)
        return matrix, {path.name: path.read_bytes() for path in (tmp_path / output).glob("runs/*.run")}

    monkeypatch.setattr(FEATURES, "entries", dict(FEATURES.entries))
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        client.register_plugin(DiesOnce(str(tmp_path / "died")))
        spread = results("cluster", scheduler=cluster.scheduler_address)
    alone = results("alone", jobs=1)
    assert (tmp_path / "died").exists() and len(list(tmp_path.glob("cluster/index/*.segment"))) > 3
    assert spread[0].equals(alone[0]) and spread[1] == alone[1] and len(alone[1]) >= 4
