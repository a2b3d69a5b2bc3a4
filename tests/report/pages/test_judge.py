import pytest

from featmatrix import sample
from featmatrix.errors import InputError
from featmatrix.pipeline import judge as step
from featmatrix.pipeline.judge import judge


@pytest.fixture
def pooled(cli, tmp_path):
    """A page with a, b, c and d to judge for topic 051, and a and b for topic 52."""
    texts = {"a": "Owls hunt", "b": "an owl's nest", "c": "elk", "d": "deer", "j": "judged", "z": "too deep"}
    (tmp_path / "docs.tsv").write_text("".join(f"{docno}\t{text}\n" for docno, text in texts.items()))
    (tmp_path / "topics").write_text(
        "<top><num>51<title>owl<narr>Narrative: Any species.</top><top><num>52<title>elk<narr>Wild.</top>"
    )
    (tmp_path / "qrels").write_text("051 0 j 2\n051 0 d -1\n52 0 c 1\n")
    for name, lists in {"one": {51: "abjz", 52: "cab"}, "two": {51: "dcaz"}}.items():
        lines = (f"{t} Q0 {d} {at} {-at} r\n" for t, docnos in lists.items() for at, d in enumerate(docnos))
        (tmp_path / f"{name}.run").write_text("".join(lines))
    result = cli(
        "judge", "qrels", "one.run", "two.run", "-k", 3, "--collection", "docs.tsv", "--topics", "topics"
    )
    assert "6 unjudged documents for 2 topics" in result.stdout
    return tmp_path / "output/judge.html"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def current(page):
    return page.inner_text(".current h3")


def go_to(page, docno):
    press(page, *"kkkk")
    for _ in range(4):
        press(page, *"j" * (current(page) != docno))
    assert current(page) == docno


def downloaded(page, path):
    with page.expect_download() as download:
        press(page, "d")
    assert download.value.suggested_filename.endswith(".qrels")
    download.value.save_as(path)
    return path.read_text()


def test_judging_both_ways_through_a_reload_to_eval(pooled, visit, cli, tmp_path):
    page = visit(pooled)
    assert (page.inner_text("#query"), page.inner_text("#guidance")) == ("owl", "Any species.")
    assert sorted(page.locator("mark").all_inner_texts()) == ["Owls", "owl"]
    press(page, "m")
    for docno in "ab":
        go_to(page, docno)
        press(page, "Space")
    page.reload()
    press(page, "Enter")
    go_to(page, "d")
    press(page, "Space", "Enter", "u")
    go_to(page, "c")
    press(page, "Space", "Enter")
    assert "leaves out 1 topic" in page.inner_text("#status") and page.is_disabled("#download")
    press(page, "x")
    assert "This topic is done" in page.inner_text("#actions")

    press(page, "n", "m")
    first = current(page)
    press(page, "3", "2")  # The qrels' highest grade is 2.
    page.reload()
    assert "5 of 6" in page.inner_text("#status") and current(page) != first
    press(page, "Control+z")
    assert "4 of 6" in page.inner_text("#status") and current(page) == first
    for _ in range(2):
        press(page, {"a": "0", "b": "1"}[current(page)])

    expected = "051 0 a 2\n051 0 b 2\n051 0 c 1\n051 0 d 0\n52 0 a 0\n52 0 b 1\n"
    assert downloaded(visit(pooled), tmp_path / "new.qrels") == expected
    # Topic 51 finds 3 of its 4 relevant documents at ranks 1 to 3, and topic 52 both at ranks 1 and 3.
    figures = cli("eval", "qrels", "one.run", "--qrels", "new.qrels", "-m", "map").stdout
    assert figures.split() == ["map", "all", f"{(3 / 4 + (1 + 2 / 3) / 2) / 2:.4f}"]
    again = cli("judge", "qrels", "one.run", "two.run", "-k", 3, "--qrels", "new.qrels").stdout
    assert "Everything in the top 3" in again


def test_the_mouse_works_and_two_tabs_lose_nothing(pooled, visit, tmp_path):
    one, two = visit(pooled, width=360), visit(pooled)
    assert one.evaluate("document.documentElement.scrollWidth") <= 360
    one.locator(".document:has(h3:text-is('a')) button").nth(2).click()
    assert one.is_disabled("#by-best")
    two.locator(".document:has(h3:text-is('c')) button").nth(0).click()
    assert "2 of 6" in two.inner_text("#status")
    one.locator(".document:has(h3:text-is('a')) button").nth(1).click()
    assert downloaded(one, tmp_path / "new.qrels") == "051 0 a 1\n051 0 c 0\n"


def test_the_order_is_shuffled_by_the_seed_and_tells_nothing_of_ranks(tmp_path, data_of):
    def order(sign, seed):
        run = {"r": {"1": {f"d{at:02}": float(sign * at) for at in range(30)}}}
        data = data_of(judge(None, run, output=tmp_path, k=30, seed=seed).page)
        return [data["documents"][at][0] for at in data["topics"][0]["documents"]]

    assert order(1, 0) == order(-1, 0) != order(1, 1)
    assert order(1, 0) not in (sorted(order(1, 0)), sorted(order(1, 0), reverse=True))


def test_the_last_training_and_its_collection_are_the_default(cli, trained, data_of):
    judged = {(words[0], words[2]) for words in map(str.split, sample.QRELS.read_text().splitlines())}
    lines = [line.split() for run in trained.glob("runs/*.run") for line in run.read_text().splitlines()]
    expected = {(words[0], words[2]) for words in lines} - judged
    for arguments in ([], [sample.QRELS, *trained.glob("runs/*.run")]):
        cli("judge", *arguments, "-k", 1000)
        data = data_of(trained / "judge.html")
        pairs = {(one["id"], data["documents"][at][0]) for one in data["topics"] for at in one["documents"]}
        assert pairs == expected
        assert all(map(all, data["documents"])) and all(one["query"] for one in data["topics"])


def test_topics_limit_the_pool_and_a_huge_one_is_refused(tmp_path, monkeypatch):
    runs = {"r": {topic: {"a": 2.0, "b": 1.0} for topic in ("01", "02")}}
    assert judge(None, runs, topics={"2": "owl"}, output=tmp_path).docnos == {"02": ["a", "b"]}
    monkeypatch.setattr(step, "MAX_POOL", 3)
    with pytest.raises(InputError, match="the pool has 4 documents"):
        judge(None, runs, output=tmp_path)


def test_markup_stays_text(cli, tmp_path, hostile, visit):
    arguments, markup, markup_id = hostile
    cli("judge", *arguments)
    page = visit(tmp_path / "output/judge.html")
    assert page.inner_text("#query") == current(page) == f"owl {markup}"
    assert page.inner_text(".text") == f"owls {markup}"
    assert page.locator("body img, body a, body style").count() == 0 and page.locator("script").count() == 2
    press(page, "1")
    assert downloaded(page, tmp_path / "new.qrels") == f"{markup_id} 0 {markup_id} 1\n"


def test_progress_survives_a_reload_that_finds_the_storage_empty(pooled, visit):
    page = visit(pooled)
    press(page, "1", "0")
    page.evaluate("localStorage.clear()")
    page.reload()
    assert "2 of 6" in page.inner_text("#status")
