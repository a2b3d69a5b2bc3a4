from collections import Counter

import pytest
from matplotlib.image import imread

from featmatrix.errors import InputError
from featmatrix.pipeline.coverage import coverage

QRELS = "1 0 a 2\n1 0 b 0\n1 0 junk -2\n$x^$ 0 a 1\n"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "sweep").mkdir()
    files = {
        "qrels": QRELS,
        "sweep/1000.out": "01 Q0 b 1 1 r\n01 Q0 a 2 3 r\n01 Q0 junk 3 2 r\n$x^$ Q0 a 1 1 r\n"
        "=2+2 Q0 a 1 1 r\n",
        "sweep/10000.out": "1 Q0 b 1 1 r\n1 Q0 a 1 1 r\n",
        "sweep/README": "A sweep of mu.",
        "train": "1\n",
        "test.qrels": "$x^$ 0 a 1\n",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_the_csv_has_the_studys_layout_and_order(cli, folder):
    result = cli("coverage", "qrels", "sweep", "-k", "2,1", "--format", "csv")
    assert (folder / "output/coverage/stats.2.csv").read_text().splitlines() == [
        '"file","query","rel","docno"',
        '"sweep/10000.out","1","no",1',
        '"sweep/10000.out","1","yes",1',
        '"sweep/1000.out","1","unjudged",1',
        '"sweep/1000.out","1","yes",1',
        '"sweep/1000.out","\'=2+2","unjudged",1',
        '"sweep/1000.out","$x^$","yes",1',
    ]
    assert result.stdout.splitlines()[2] == "2,3,2,0.5000,0.1667,0.3333,0.3333"
    for name in ("topics.1.png", "topics.2.png", "overall.png"):
        pixels = (imread(folder / "output/coverage" / name)[..., :3] * 255).round().astype(int)
        assert (pixels == (0xE8, 0x91, 0x2D)).all(axis=2).mean() > 0.02


def test_sets_of_topics_stand_side_by_side_each_with_its_own_runs(cli, folder):
    result = cli(
        "coverage", "qrels", "sweep", "-k", "2", "--train", "train", "--test", "test.qrels", "--plots", "svg"
    )
    assert [line.split()[:5] for line in result.stdout.splitlines()[3:]] == [
        ["train", "2", "1", "2", "1.0000"],
        ["test", "1", "1", "2", "1.0000"],
    ]
    assert "<!-- $x^$ -->" in (folder / "output/coverage/topics.2.svg").read_text()


def test_many_topics_are_plotted(tmp_path):
    run = {topic: {"a": 1, "b": 2} for topic in range(500)}
    coverage({topic: {"a": 1} for topic in range(0, 500, 2)}, run, 2, output=tmp_path, plots="pdf")
    assert b"/Type3" not in (tmp_path / "coverage/topics.2.pdf").read_bytes()


def test_the_verb_writes_nothing_unless_told(folder, monkeypatch):
    monkeypatch.chdir(folder)
    before = sorted(folder.iterdir())
    frame = coverage("qrels", {"mine": "sweep/1000.out"}, [3], topic_sets={"one": [1]})
    assert frame.values.tolist() == [["one", "mine", "1", 3, 1, 1, 1]]
    assert sorted(folder.iterdir()) == before
    with pytest.raises(InputError, match="k must be at least 1"):
        coverage("qrels", "sweep", "5,0")


def test_counts_on_the_web_2012_runs_equal_a_plain_count(data):
    qrels, run = data / "dialects/qrels.web.151-200.txt", data / "dialects/web2012.rm.run"
    labels = {(row[0], row[2]): int(row[3]) for row in map(str.split, qrels.read_text().splitlines())}
    rows = sorted(
        map(str.split, run.read_text().splitlines()), key=lambda row: (float(row[4]), row[2]), reverse=True
    )
    frame = coverage(qrels, run, 20)
    assert len(frame) == 50
    for found in frame.itertuples():
        top = [labels.get((row[0], row[2]), -1) for row in rows if row[0] == found.qid][:20]
        kinds = Counter(max(min(label, 1), -1) for label in top)
        assert (found.relevant, found.non_relevant, found.unjudged) == (kinds[1], kinds[0], kinds[-1])
