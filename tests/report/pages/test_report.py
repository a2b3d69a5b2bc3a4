import csv
import html
import io
import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import pytrec_eval
from scipy.stats import spearmanr

from featmatrix import sample
from featmatrix.errors import InputError
from featmatrix.formats.matrix_sources import read_matrix
from featmatrix.formats.topics import read_topics
from featmatrix.learning import load_model
from featmatrix.pipeline.build import build
from featmatrix.pipeline.report import report
from featmatrix.pipeline.train import train
from featmatrix.report.pages import report as page_module
from featmatrix.text.analysis import Analyzer

MEASURES = ["MAP", "P@5", "P@10", "nDCG@10"]


def cells(page, selector):
    return page.eval_on_selector_all(
        f"{selector} tbody tr", "rows => rows.map(r => [...r.cells].map(c => c.textContent))"
    )


def verdict_of(path):
    return html.unescape(re.search(r'id="verdict">(.*?)</h1>', path.read_text())[1]).replace("\xa0", " ")


def ranking(path, topic):
    return [words[2] for words in map(str.split, path.read_text().splitlines()) if words[0] == topic]


def nested(path, column, kind):
    values = {}
    for words in map(str.split, path.read_text().splitlines()):
        values.setdefault(words[0], {})[words[2]] = kind(words[column])
    return values


def test_the_figures_are_those_of_compare(cli, trained, visit):
    assert "report.html" in cli("report").stdout
    page = visit(trained / "report.html")
    for number, part in enumerate(["test", "train"]):
        runs = [trained / f"runs/{name}.{part}.run" for name in ("bm25", "linear")]
        arguments = ["compare", sample.QRELS, *runs, "-m", ",".join(MEASURES)]
        summary = list(csv.DictReader(io.StringIO(cli(*arguments, "--format", "csv").stdout)))
        expected = [one["mean"] + one["mark"] * (part == "test") for one in summary]
        shown = cells(page, f"#means > :nth-child({number + 1})")
        assert [cell for row in shown for cell in row[1:]] == expected

        by_topic = list(csv.DictReader(io.StringIO(cli(*arguments, "-q", "--format", "csv").stdout)))
        page.select_option("#choose-part", index=number)
        page.select_option("#choose-measure", label="nDCG@10")
        values = {(one["run"].split(".")[0], one["qid"]): one["nDCG@10"] for one in by_topic}
        rows = cells(page, "#topics")
        assert {(run, row[0]): row[at] for row in rows for run, at in (("bm25", 3), ("linear", 4))} == values
        if part == "test":
            first = next(one for one in summary if one["p"])
            text = page.inner_text("header").replace("\xa0", " ")
            assert f"(p = {first['p_holm']})" in text
            assert all(first[key] in text for key in ("mean", "difference", "ci_low", "ci_high"))
            assert f"Better on {first['wins']} topic" in text


def test_topics_sort_and_open(trained, visit):
    page = visit(report(output=trained))
    page.select_option("#choose-part", index=1)
    changes = [float(row[5].replace("−", "-")) for row in cells(page, "#topics")]
    assert changes == sorted(changes, reverse=True) and len(changes) == 20
    page.click("#sort-topic")
    ids = [row[0] for row in cells(page, "#topics")]
    assert ids == sorted(ids, key=int)
    page.click("#sort-topic")
    assert [row[0] for row in cells(page, "#topics")] == ids[::-1]

    topic, queries = ids[0], read_topics(sample.TOPICS)
    page.fill("#filter", queries[topic].upper())
    page.click("#topics tbody tr")
    assert page.inner_text("#topic-title") == queries[topic]
    before, after = (ranking(trained / f"runs/{name}.train.run", topic) for name in ("bm25", "linear"))
    labels = nested(sample.QRELS, 3, int)[topic]
    for side, docnos in zip(page.locator(".sides > section").all(), (before, after), strict=True):
        for hit, docno in zip(side.locator(".hit").all(), docnos[:10], strict=True):
            label, steps = labels.get(docno), before.index(docno) - after.index(docno)
            spelled = {None: "unjudged", 0: "not relevant"}.get(label, f"relevant, grade {label}")
            assert hit.locator(".where").text_content().startswith(f"{spelled}{docno} · http://")
            change = f"▲ {steps}" if steps > 0 else f"▼ {-steps}" if steps else "="
            assert hit.locator(".change").text_content() == change
    marks = {Analyzer().terms(word)[0] for word in page.locator(".snippet mark").all_inner_texts()}
    assert marks and marks <= set(Analyzer().terms(queries[topic]))
    assert page.locator(".sides > section:last-child .push").count() == 30
    page.keyboard.press("Escape")
    assert not page.is_visible("#topic")

    page.locator("#gains rect").first.click()
    first = page.inner_text("#topic-title")
    page.keyboard.press("ArrowRight")
    assert page.inner_text("#topic-title") != first


def test_a_narrow_page_does_not_scroll_sideways(trained, visit):
    page = visit(report(output=trained), width=360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    for plot in ("gains", "curves", "coverage", "correlations"):
        assert 200 < page.locator(f"#{plot} svg").bounding_box()["width"] < 360
    page.click("#topics tbody tr")
    assert page.evaluate("topic.scrollWidth") <= 360


def test_plots_agree_with_plain_computations(trained, data_of):
    data = data_of(report(output=trained, measures="AP"))
    frame, features = read_matrix(trained / "matrix.parquet").to_frame(), data["features"]
    frame.attrs, qrels = {}, nested(sample.QRELS, 3, int)
    evaluator = pytrec_eval.RelevanceEvaluator(qrels, {"map", "iprec_at_recall"})
    for name in ("bm25", "url_slashes", "pagerank"):
        at = features["names"].index(name)
        sign = -1 if features["lowerIsBetter"][at] else 1
        assert (sign < 0) == (name == "url_slashes")
        run = {qid: dict(zip(own.docno, sign * own[name], strict=True)) for qid, own in frame.groupby("qid")}
        expected = np.mean([one["map"] for one in evaluator.evaluate(run).values()])
        assert features["alone"][at] == [pytest.approx(expected, abs=1e-4)]
    assert features["baseline"] == features["alone"][features["names"].index("bm25")]

    test = data["parts"][0]
    results = evaluator.evaluate(nested(trained / "runs/linear.test.run", 4, float)).values()
    for at, name in ((0, "iprec_at_recall_0.00"), (10, "iprec_at_recall_1.00")):
        assert test["curves"][1][at] == pytest.approx(np.mean([one[name] for one in results]), abs=1e-4)
    top = [qrels[t].get(d) for t in test["topics"] for d in ranking(trained / "runs/linear.test.run", t)[:20]]
    shares = [sum(map(bool, top)) / len(top), top.count(0) / len(top), top.count(None) / len(top)]
    assert test["coverage"][1][test["depths"].index(20)] == pytest.approx(shares, abs=1e-4)


def test_correlations_are_spearmans(tmp_path, data_of):
    values = np.random.default_rng(0).integers(0, 6, (40, 3)).cumsum(axis=1) * [1, -1, 1]
    one = pd.DataFrame(values, columns=list("abc")).assign(docno=range(40), label=[1, 0] * 20)
    # The second topic has the same ranks on another scale, so only a correlation across topics would change.
    matrix = pd.concat([one.assign(qid="1"), one.assign(qid="2", a=one.a + 50, b=one.b + 50)])
    features = data_of(report(output=tmp_path, matrix=matrix))["features"]
    expected = spearmanr(values[:, features["correlated"]]).statistic
    np.testing.assert_allclose(features["correlations"], expected, atol=0.0051)


def test_the_features_named_are_those_that_move_the_score_most(trained, data_of):
    data = data_of(report(output=trained))
    model, matrix = load_model(trained / "models/linear.json"), read_matrix(trained / "matrix.parquet")
    listing, rows = data["parts"][0]["listings"][0], matrix.select(data["parts"][0]["topics"][:1])
    shown = [rows.docnos.to_pylist().index(docno) for docno in listing["docnos"]]
    # What a linear model's score loses when a column is flattened is that column's contribution.
    losses = []
    for at in range(len(rows.names)):
        flat = rows.values.copy()
        flat[:, at] = 0
        lost = model.score(rows.names, rows.values, rows.offsets) - model.score(
            rows.names, flat, rows.offsets
        )
        losses.append(lost[shown] - lost[shown].mean())
    for pushes, own in zip(listing["pushes"]["1"], np.transpose(losses), strict=True):
        assert pushes[1::2] == pytest.approx(own[pushes[::2]], rel=0.06)
        assert abs(own[pushes[0]]) == pytest.approx(abs(own).max(), rel=1e-3)


def test_how_to_get_the_result_again(cli, tmp_path, visit):
    cli("build", "--features", "bm25,url_type")
    cli("train", "--model", "linear,tree", "--folds", "3", "--seed", "7")
    cli("report")
    page = visit(tmp_path / "output/report.html")
    text = page.inner_text("#provenance")
    assert "featmatrix build --features bm25,url_type" in text and "--folds 3 --seed 7" in text
    assert f"numpy {np.__version__}" in text and re.search(r"Seed\s+7", text)
    assert re.search(r"[0-9a-f]{16} featmatrix/sample/qrels.txt", text)
    assert "the best of 2 runs" in page.inner_text("#verdict")
    assert "judged documents only" in page.inner_text("main")
    page.select_option("#choose-run", label="tree")
    page.click("#topics tbody tr")
    assert "the folds' models" in page.inner_text("#topic")


def test_no_text(cli, trained, visit):
    words = set(re.findall(r"[A-Za-z]{9,}", sample.COLLECTION.read_text()))
    words -= set(re.findall(r"\w+", sample.TOPICS.read_text()))

    def quoted():
        data = re.search(r'id="data">(.*?)</script>', (trained / "report.html").read_text())[1]
        return words & set(re.findall(r"\w+", data))

    cli("report")
    assert len(quoted()) > 100
    cli("report", "--no-text")
    assert not quoted()
    page = visit(trained / "report.html")
    page.click("#topics tbody tr")
    assert page.locator(".hit").count() == 20 and page.locator(".snippet").count() == 0


@pytest.mark.parametrize(
    ("better", "expected"),
    [
        ([2] * 12, r"b beats a by 100.0% in AP on 12 topics, and that is significant \(p < 0.0001\)"),
        ([2, 2, 0], r"b beats a by 55.6% in AP on 3 topics, but that is not significant \(p = 0.3377\)"),
        ([0, 1], r"b loses to a by 16.7% in AP on 2 topics, but that is not significant \(p = 0.5000\)"),
        ([1, 1], "b is level with a in AP on 2 topics"),
        ([2], "b beats a by 100.0% in AP on 1 topic, which is too few for a test"),
    ],
)
def test_the_verdict(tmp_path, better, expected):
    def run(scores):
        return {str(at): {"good": score, "x": 1.5, "y": 0.5} for at, score in enumerate(scores)}

    qrels = {str(at): {"good": 1} for at in range(len(better))}
    path = report(qrels, {"a": run([1] * len(better)), "b": run(better)}, output=tmp_path)
    assert re.match(expected, verdict_of(path))


def test_runs_alone_and_a_single_run(cli, tmp_path, visit):
    (tmp_path / "qrels").write_text("051 0 a 1\n52 0 b 1\n")
    (tmp_path / "more").write_text("51 0 c 1\n")
    (tmp_path / "one.txt").write_text("51 Q0 a 1 2 r\n51 Q0 x 2 1 r\n52 Q0 b 1 1 r\n")
    (tmp_path / "two.txt").write_text("51 Q0 c 1 2 r\n51 Q0 a 2 1 r\n")
    cli("report", "qrels", "one.txt", "two.txt", "--qrels", "more", "--page", "both.html")
    page = visit(tmp_path / "both.html")
    assert cells(page, "#topics") == [
        ["051", "2", "0.5000", "1.0000", "+0.5000"],
        ["52", "1", "1.0000", "0.0000", "−1.0000"],
    ]
    assert "two.txt has nothing for 1 topic" in page.inner_text("main")
    assert page.locator("#features").count() == 0
    page.click("#topics tbody tr")
    assert page.locator(".change").all_text_contents() == ["▼ 1", "gone", "new", "▼ 1"]
    page.click("#next")
    assert "Nothing was retrieved" in page.inner_text("#topic")

    cli("report", "one.txt", "--qrels", "qrels")
    page = visit(tmp_path / "output/report.html")
    assert page.inner_text("#verdict") == "one.txt reaches AP 1.0000 on 2 topics."
    page.click("#topics tbody tr")
    assert page.locator(".hit").count() == 2
    assert "is an input" in cli("report", "qrels", "one.txt", "--page", "one.txt", status=2).stderr
    assert "judgments are needed" in cli("report", "one.txt", status=2).stderr


def test_a_letor_matrix(cli, tmp_path, visit):
    random = np.random.default_rng(0)
    rows = [(qid, label) for qid in range(1, 11) for label in (0, 1, 0, 2, 0)]
    (tmp_path / "letor.txt").write_text(
        "".join(f"{label} qid:{qid} 1:{random.random()} 2:{label + random.random()}\n" for qid, label in rows)
    )
    assert "default learner" in cli("report", "--matrix", "letor.txt").stderr
    assert "auto" in verdict_of(tmp_path / "output/report.html")
    cli("train", "--matrix", "letor.txt", "--model", "linear")
    cli("report", "--matrix", "letor.txt")
    page = visit(tmp_path / "output/report.html")
    assert page.inner_text("#verdict").startswith("linear is level with best_feature")
    assert cells(page, "#features")[0][::2] == ["2", "1.0000"]
    page.click("#topics tbody tr")
    assert page.locator(".hit").count() == 10 and page.locator(".push").count() > 0


def test_stale_runs_and_changed_text_are_never_shown(tmp_path, data_of, caplog):
    collection = shutil.copy(sample.COLLECTION, tmp_path)
    output = tmp_path / "output"
    build(collection, sample.TOPICS, sample.QRELS, output=output, features="bm25,url_type")
    train(model="linear", output=output)
    assert data_of(report(output=output))["hasText"]
    (tmp_path / "site.trecweb").write_text(sample.COLLECTION.read_text().replace("ferry", "barge"))
    assert not data_of(report(output=output))["hasText"]
    assert "has changed" in caplog.text
    (tmp_path / "site.trecweb").unlink()
    assert not data_of(report(output=output))["hasText"]

    # Other qrels with the same ids do not get the last build's topics.
    other = data_of(report({"1": {"TW-001": 1}}, {"r": {"1": {"TW-001": 1.0}}}, output=output))
    assert other["parts"][0]["queries"] == [""]
    build(output=output, features="bm25")
    with pytest.raises(InputError, match="no training of the present matrix"):
        report(output=output)


def test_a_large_report_keeps_the_topics_that_changed_most(trained, data_of, visit, monkeypatch):
    sizes = {}
    for budget in (7_000, 30_000):
        monkeypatch.setattr(page_module, "DATA_BYTES", budget)
        data = data_of(path := report(output=trained))
        assert len(json.dumps(data["parts"], separators=(",", ":"), ensure_ascii=False)) < budget + 100
        listings = [one for part in data["parts"] for one in part["listings"]]
        sizes[budget] = sum(map(bool, listings)), sum("texts" in one for one in listings if one)
        test = data["parts"][0]
        assert test["listings"][np.abs(test["changes"][1][0]).argmax()]
        page = visit(path)
        page.select_option("#choose-part", index=1)
        page.click("#topics tbody tr")
        assert "small enough to mail" in page.inner_text("#topic")
    assert sizes[7_000][0] < 25 and sizes[30_000][0] == 25 and 0 < sizes[30_000][1] < 25


def test_markup_stays_text(cli, tmp_path, hostile, visit):
    arguments, markup, markup_id = hostile
    cli("report", *arguments)
    page = visit(tmp_path / "output/report.html")
    assert page.inner_text("#verdict").startswith("<img src=x.png> beats a")
    page.click("#topics tbody tr")
    assert page.inner_text("#topic-title") == f"owl {markup}"
    assert page.locator(".heading").first.inner_text() == f"owl {markup}"
    assert f"{markup_id} · javascript:alert(3)" in page.inner_text("#topic")
    assert page.locator("body img, body a, body style").count() == 0 and page.locator("script").count() == 2


def test_the_policy_stops_a_script_that_slipped_in(trained, visit):
    path = report(output=trained)
    path.write_text(path.read_text().replace("<main>", "<main><script>window.ran = true</script>"))
    assert visit(path).evaluate("window.ran") is None
    assert "Content Security Policy" in visit.faults.pop()
