import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
# These make an environment, so they cannot run inside the tests. The scripts of CI run them instead.
SET_UP = {
    "make demo": "tests/install.sh",
    "pip install .": "tests/install.sh",
    "source .venv/bin/activate": "tests/install.sh",
    "make test": ".ci/run",
}
FRAMES = """
import featmatrix, pandas as pd
from featmatrix import sample
index = featmatrix.Index(sample.COLLECTION)
texts = index.documents(index.sorted_docnos.to_pylist())
documents = pd.DataFrame({"docno": docno, "text": fields["body"]} for docno, fields in texts.items())
topics = pd.read_csv(sample.TOPICS, sep="\\t", names=["qid", "query"], dtype=str)
qrels = pd.read_csv(sample.QRELS, sep=" ", names=["qid", "zero", "docno", "label"], dtype={"qid": str})
"""


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md", "docs/python.md", "docs/extending.md"])
def test_every_block_runs(shell, tmp_path, page):
    for name in ("featmatrix", "qrels"):
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copy(ROOT / "trec_eval_wrapper.sh", tmp_path)
    assert blocks(page)
    for language, code in blocks(page):
        if language == "python":
            shell(f"python -c {shlex.quote(FRAMES * (page == 'docs/python.md') + code)}")
            continue
        assert language == "sh"
        for command, script in SET_UP.items():
            code, found = re.subn(rf"(?m)^{re.escape(command)} *(#.*)?$", "", code)
            assert not found or command in (ROOT / script).read_text()
        shell(code)


def test_the_reference_is_what_the_registries_say(cli):
    kinds = ["scorers", "features", "sets", "learners", "measures", "fusion"]
    assert (
        cli("features", *kinds, "--format", "markdown").stdout in (ROOT / "docs/reference.md").read_text()
    ), "run make reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]
