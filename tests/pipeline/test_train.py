import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from matrices import RECIPE, figure, made_matrix, matrix_of, saved, with_labels

import featmatrix
from featmatrix import InputError, export, train
from featmatrix.pipeline.baselines import baseline_run
from featmatrix.pipeline.training_record import last_training


@pytest.fixture(scope="module")
def matrix():
    return made_matrix()


@pytest.fixture
def output(matrix, tmp_path):
    return saved(matrix, tmp_path / "output" / "matrix.parquet").parent


def files(folder):
    return {
        str(path.relative_to(folder)): path.read_bytes() for path in folder.glob("*/*") if path.name[0] != "."
    }


def topics(training):
    return {name: part.topics for name, part in training.parts.items()}


def test_the_command_writes_what_it_printed(cli, output):
    printed = cli("train", "--model", "lambdamart").stdout
    runs = [f"runs/{name}.{part}" for name in ("bm25", "lambdamart") for part in ("train", "test")]
    assert set(files(output)) == {
        "models/lambdamart.json",
        *(run + end for run in runs for end in (".run", ".qrels")),
    }
    assert "Training: 20 topics" in printed and "Test: 5 topics" in printed and "--folds" in printed
    assert "Feature importance" in printed and "judged documents only" not in printed
    for run in runs:
        with (output / f"{run}.qrels").open() as qrels, (output / f"{run}.run").open() as lines:
            judge = pytrec_eval.RelevanceEvaluator(
                pytrec_eval.parse_qrel(qrels), {"map", "P.5", "ndcg_cut.10"}
            )
            values = pd.DataFrame(judge.evaluate(pytrec_eval.parse_run(lines))).mean(axis=1)
        name = run[5:].split(".")[0]
        rows = [line for line in printed.splitlines() if line.startswith(name)]
        assert all(f"{value:.4f}" in rows[run.endswith("test")] for value in values)


def test_the_command_loads_no_heavy_library(output):
    command = [sys.executable, "-X", "importtime", "-m", "featmatrix", "train", "--output", output]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    assert not {line.split("|")[-1].strip() for line in lines} & {"pandas", "sklearn", "numba", "lightgbm"}


def test_folds_test_each_topic_once_with_a_model_that_has_not_seen_it(cli, matrix, output):
    assert "95% CI" in cli("train", "--folds", 5, "--model", "linear").stdout
    assert set(files(output)) >= {"runs/linear.cv.run", "runs/linear.cv.qrels"}
    training = train(matrix, "linear", folds=5)
    assert training.model.to_text() == train(matrix, "linear", train=matrix.topics).model.to_text()
    labels = matrix.labels.copy()
    labels[:40] = labels[:40][::-1]
    first, second = training.run(), train(with_labels(matrix, labels), "linear", folds=5).run()
    assert len(first) == len(matrix)
    same = [topic for topic in matrix.topics if first[first.qid == topic].equals(second[second.qid == topic])]
    assert "1" in same and len(same) == 5


def test_the_split_depends_on_the_seed_and_the_ids_alone(matrix):
    split = topics(train(matrix, "linear"))
    assert sorted(split["train"] + split["test"]) == sorted(matrix.topics) and len(split["test"]) == 5
    assert topics(train(matrix.select(matrix.topics[::-1]), "linear")) == split
    assert topics(train(matrix, "linear", seed=1)) != split


def test_jobs_and_the_order_of_files_change_no_byte(matrix, tmp_path):
    halves = [saved(matrix.select(matrix.topics[at::2]), tmp_path / f"{at}.parquet") for at in (0, 1)]
    for name, source, jobs in (("a", halves, 1), ("b", halves[::-1], 4), ("c", matrix, 2)):
        train(source, "auto,forest(trees=5)", folds=3, jobs=jobs, output=tmp_path / name)
    assert files(tmp_path / "a") == files(tmp_path / "b") == files(tmp_path / "c")


def test_the_api_gives_frames_changes_nothing_and_writes_nothing(matrix, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = matrix.to_frame()
    before = frame.copy(deep=True)
    training = train(frame, "linear,tree")
    assert frame.equals(before) and not list(tmp_path.iterdir())
    assert list(training.table.columns) == ["part", "run", "topics", "MAP", "P@5", "P@10", "nDCG@10"]
    table = featmatrix.compare(training.qrels(), training.runs, ["MAP", "P@5", "P@10", "nDCG@10"])
    pd.testing.assert_frame_equal(table, training.significance)
    assert training.model.rerank(frame[frame.qid.isin(training.qrels().qid)]).equals(training.run())


@pytest.mark.parametrize(
    "text",
    [
        "003\n4\n",
        "3, 4",
        "qid\r\n3\r\n4\r\n",
        "3\tone thing\n4\tanother\n",
        "3.   one 7\n4.   two\n",
        "1\tabout 3\n9\tabout 4\n",
        "".join(f"<top>\n<num> Number: {n}\n<title> x\n</top>\n" for n in (3, 4)),
    ],
)
def test_topics_are_named_by_ids_or_by_topic_files(matrix, tmp_path, text):
    (tmp_path / "test.txt").write_text(text, newline="")
    split = topics(train(matrix, "linear", test=tmp_path / "test.txt", valid=[5, "6"]))
    assert (split["test"], split["valid"], len(split["train"])) == (["3", "4"], ["5", "6"], 21)


def test_letor_files_train_with_no_collection(cli, matrix, tmp_path):
    for name, chosen in (("a", slice(10)), ("b", slice(10, 17)), ("v", slice(17, 20)), ("t", slice(20, 25))):
        export("letor", tmp_path / name, matrix=matrix.select(matrix.topics[chosen]))
    printed = cli("train", "--train", "a", "--train", "b", "--valid", "v", "--test", "t").stdout
    assert all(
        title in printed for title in ("Training: 17", "Validation: 3", "Test: 5", "judged documents only")
    )
    assert len(last_training(tmp_path / "output")["matrices"]) == 4
    assert "is in both a and a" in cli("train", "--train", "a", "--test", "a", status=2).stderr


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"train": ["1", "2"], "test": ["2"]}, "--train and --test share 1 topic: 2"),
        ({"test": "tset.txt"}, "neither a file nor a topic"),
        ({"test": range(1, 26)}, "no topic is left for training"),
        ({"folds": 26}, "from 2 to the number of topics, 25"),
        ({"folds": 2, "test": "1"}, "cannot go with"),
        ({"features": "titel"}, "did you mean 'title'"),
        ({"features": "neural"}, "build it with --features neural"),
        ({"name": "bm25"}, "the baseline's name"),
        ({"model": "linear,linear"}, "the same name"),
        ({"measure": "MPA"}, "unknown measure"),
    ],
)
def test_settings_that_cannot_work_are_refused_and_nothing_is_written(output, settings, message):
    with pytest.raises(InputError, match=message):
        train(output=output, **settings)
    assert not files(output)


def test_features_are_columns_and_sets(matrix):
    assert train(matrix, "linear", features="noise,classic").model.features == ["bm25", "slashes", "noise"]
    assert list(train(matrix, "linear(l2=1),linear(l2=9),tree").models) == [
        "linear_l2=1",
        "linear_l2=9",
        "tree",
    ]


def test_matrices_of_two_collections_may_share_topic_ids(matrix):
    other = replace(made_matrix(seed=1), queries={topic: f"other {topic}" for topic in matrix.topics})
    training = train([matrix, other.with_features(["bm25", "title"])], "linear", folds=2)
    assert len(training.parts["cv"].topics) == 50 and training.model.features == ["bm25", "title"]


LESSON = [("t", "a", 1, 2.0), ("t", "b", 0, 1.0)]


def test_totals_come_from_the_qrels_and_an_empty_topic_counts_zero(caplog):
    rows = [*LESSON, ("1", "a", 1, 2.0), ("1", "b", 0, 1.0)]
    matrix = matrix_of(rows, ["bm25"], RECIPE, unretrieved=[("1", "lost", 1), ("2", "lost", 1)])
    training = train(matrix, "linear", train="t", test="1")
    assert figure(training, "linear") == 0.5 and round(figure(training, "linear", "nDCG@10"), 4) == 0.6131
    assert figure(train(matrix, "linear", train="t"), "linear") == 0.25
    assert "no candidates for 1 topic, counted as 0: 2" in caplog.text


def test_minus_two_is_not_relevant(matrix):
    junk = with_labels(
        matrix, np.where((matrix.labels == 0) & (matrix.column("noise") > 0), -2, matrix.labels)
    )
    assert train(junk).model.to_text() == train(matrix).model.to_text()


@pytest.mark.parametrize("relevant", [0, 9])
def test_ties_get_no_credit_from_the_order_of_a_file(tmp_path, relevant):
    lines = [f"{int(at == relevant)} qid:{topic} 1:1\n" for topic in range(300) for at in range(10)]
    (tmp_path / "ties.txt").write_text("".join(lines))
    training = train(tmp_path / "ties.txt", "lambdamart,1", folds=2)
    by_chance = np.mean(1 / np.arange(1, 11))
    assert training.table.MAP.tolist() == pytest.approx([by_chance] * 3, abs=0.05)


def test_one_feature_ranks_in_its_direction_and_the_first_stage_breaks_ties(matrix):
    rows = [
        ("1", docno, 0, -at, value)
        for at, (docno, value) in enumerate(zip("bxacd", [3, np.nan, 2, 3, 2], strict=True))
    ]
    training = train(
        matrix_of([*rows, ("2", "a", 1, 0, 0)], ["bm25", "slashes"], RECIPE), "slashes", test="1"
    )
    assert training.run().docno.tolist() == list("adbcx")
    unknown = train(replace(matrix, recipe={}), "slashes").model
    assert unknown.normalisation.direction == -1


def test_the_baselines_are_bm25_and_a_first_stage_that_is_something_else(matrix):
    other = replace(matrix, names=["x", "bm25", "y", "z"], recipe={"candidates": "pl2"})
    training = train(other, "linear")
    assert list(training.runs) == ["bm25", "pl2", "linear"]
    assert figure(training, "pl2") == figure(train(matrix, "linear"), "bm25")
    assert baseline_run(other.with_features(["x"])).name == "pl2"
    foreign = replace(matrix, names=list("wxyz"), recipe={})
    assert baseline_run(foreign) is None and train(foreign, "linear").baseline_feature == "x"


def test_the_last_training_is_offered_only_while_it_is_the_current_matrixs(matrix, output, tmp_path):
    assert last_training(output) is None
    train(model="linear", output=output)
    moved = shutil.move(output, tmp_path / "moved")
    record = last_training(moved)
    assert record["matrix"] == str(moved / "matrix.parquet") and record["baseline"] == "bm25"
    assert record["runs"] == ["runs/linear.train.run", "runs/linear.test.run"]
    saved(made_matrix(seed=1), moved / "matrix.parquet")
    assert last_training(moved) is None
    saved(matrix, moved / "matrix.parquet")
    assert last_training(moved)
    (moved / "runs" / "linear.test.run").write_text("1 Q0 a 1 1 other\n")
    assert last_training(moved) is None


def test_an_input_is_never_written_over(output):
    train(model="linear", output=output)
    before = files(output)
    with pytest.raises(InputError, match="is an input"):
        train(model="linear", seed=1, test=output / "runs" / "linear.test.qrels", output=output)
    assert files(output) == before and last_training(output)


DIE_AT_STEP = """
import os, sys
from featmatrix import train

def die_at(name):
    real = getattr(os, name)
    def counted(*arguments):
        steps.append(name)
        if len(steps) == int(sys.argv[2]):
            os._exit(9)
        return real(*arguments)
    setattr(os, name, counted)

steps = []
die_at("fsync"), die_at("replace")
train(model="linear", seed=1, output=sys.argv[1])
"""


def test_a_kill_at_any_step_leaves_whole_files_and_no_mixed_record(output, tmp_path):
    train(output / "matrix.parquet", "linear", seed=1, output=tmp_path / "new")
    new = files(tmp_path / "new")
    for step in (1, 5, 10, 11, 12, 16, 20):
        train(model="linear", output=output)
        old = files(output)
        assert not list(output.rglob("*partial"))
        assert subprocess.run([sys.executable, "-c", DIE_AT_STEP, output, str(step)]).returncode == 9
        found = files(output)
        assert all(found[name] in (old[name], new[name]) for name in old)
        assert (last_training(output) is not None) == (found == old)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
def test_a_full_disk_loses_nothing(cli, output):
    import resource

    cli("train", "--model", "linear")
    before = files(output)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5000, 5000))  # noqa: E731
    assert (
        "cannot write it" in cli("train", "--model", "linear", "--seed", 1, status=2, preexec_fn=limit).stderr
    )
    assert files(output) == before and last_training(output)


def test_two_commands_on_one_folder_take_turns(output):
    command = [sys.executable, "-m", "featmatrix", "train", "--output", output, "--seed"]
    running = [subprocess.Popen([*command, seed], stdout=subprocess.DEVNULL) for seed in "12"]
    assert [process.wait() for process in running] == [0, 0]
    assert last_training(output)["seed"] == json.loads((output / "last-training.json").read_text())["seed"]


def test_without_a_matrix_the_message_says_what_to_do(cli, tmp_path):
    assert "featmatrix build" in cli("train", status=2).stderr
    assert not list(tmp_path.iterdir())
