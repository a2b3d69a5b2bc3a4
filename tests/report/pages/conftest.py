import json
import re
import shutil

import pytest

from featmatrix.pipeline.build import build
from featmatrix.pipeline.train import train


@pytest.fixture(scope="package")
def browser():
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    with api.sync_playwright() as playwright:
        program = program or shutil.which(playwright.chromium.executable_path)
        if program is None:
            pytest.skip("there is no chromium on PATH, and Playwright has none of its own")
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def visit(browser):
    """Open pages. The test fails if one asks for anything but itself, opens a dialog or logs an error."""
    context, faults = browser.new_context(offline=True), []
    context.set_default_timeout(10_000)

    def visit(path, width=1280):
        page, url = context.new_page(), path.resolve().as_uri()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("request", lambda request: request.url == url or faults.append(request.url))
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(url)
        return page

    visit.faults = faults
    yield visit
    context.close()
    assert not faults


@pytest.fixture
def data_of():
    """What a page's scripts are given."""
    return lambda path: json.loads(re.search(r'id="data">(.*?)</script>', path.read_text(), re.DOTALL)[1])


@pytest.fixture(scope="package")
def _trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    build(output=folder, candidates="bm25", features="classic,web")
    train(model="linear", output=folder)
    return folder


@pytest.fixture
def trained(_trained, tmp_path):
    """The command line's output folder, after a build and a training on the sample."""
    return shutil.copytree(_trained, tmp_path / "output")


MARKUP = "</script><script>alert(1)</script><img src=x.png onerror=alert(2)><!--<a href=y.html>{{7*7}}"
MARKUP_ID = "<img/src=x.png>"


@pytest.fixture
def hostile(tmp_path):
    """Arguments for either command, with markup in documents, topics, ids and the names of runs."""
    documents = [
        {
            "docno": MARKUP_ID,
            "title": f"owl {MARKUP}",
            "text": f"owls {MARKUP}",
            "url": "javascript:alert(3)",
        },
        {"docno": "__proto__", "title": "elk", "text": "owl \u2028 <style>@import 'z.css'</style>"},
    ]
    (tmp_path / "docs.jsonl").write_text("".join(json.dumps(one) + "\n" for one in documents))
    (tmp_path / "topics.jsonl").write_text(json.dumps({"qid": MARKUP_ID, "query": f"owl {MARKUP}"}))
    (tmp_path / "qrels").write_text(f"{MARKUP_ID} 0 __proto__ 1\n")
    for name, score in (("a", 1), ("<img src=x.png>", -1)):
        lines = f"{MARKUP_ID} Q0 {MARKUP_ID} 1 {score} r\n{MARKUP_ID} Q0 __proto__ 2 0 r\n"
        (tmp_path / f"{name}.run").write_text(lines)
    files = [
        "qrels",
        "a.run",
        "<img src=x.png>.run",
        "--collection",
        "docs.jsonl",
        "--topics",
        "topics.jsonl",
    ]
    return files, MARKUP, MARKUP_ID
