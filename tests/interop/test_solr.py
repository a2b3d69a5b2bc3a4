"""The whole way to production on a real Solr, which the test starts on loopback."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import urllib.error
import urllib.parse
import urllib.request
from pathlib import Path

import numpy as np
import pytest

from featmatrix import load_model
from featmatrix.formats.matrix_sources import read_matrix

PLUGINS = """
<queryParser name="ltr" class="org.apache.solr.ltr.search.LTRQParserPlugin"/>
<transformer name="features" class="org.apache.solr.ltr.response.transform.LTRFeatureLoggerTransformerFactory">
  <str name="fvCacheName">QUERY_DOC_FV</str>
</transformer>
</config>
"""
CACHE = '<cache name="QUERY_DOC_FV" class="solr.CaffeineCache" size="4096"/></query>'
FIELDS = ["clicks_f", "age_f", "sale_f"]
WORDS = ["otter", "heron", "river", "mill", "weir", "reed"]
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def solr(tmp_path_factory):
    """A function that sends a request to a fresh core."""
    program = os.environ.get("SOLR_BIN") or shutil.which("solr")
    if not program:
        pytest.skip("Solr is not installed: put solr on PATH, or name it in SOLR_BIN")
    program, home, port = Path(program).resolve(), tmp_path_factory.mktemp("solr"), free_port()
    shutil.copytree(program.parents[1] / "server/solr/configsets/_default/conf", home / "core" / "conf")
    config = home / "core" / "conf" / "solrconfig.xml"
    config.write_text(config.read_text().replace("</config>", PLUGINS).replace("</query>", CACHE))
    settings = {
        "SOLR_HOME": home,
        "SOLR_LOGS_DIR": home / "logs",
        "SOLR_PID_DIR": home,
        "SOLR_MODULES": "ltr",
    }
    settings |= {
        "SOLR_JETTY_HOST": "127.0.0.1",
        "SOLR_PORT": port,
        "STOP_PORT": free_port(),
        "SOLR_ULIMIT_CHECKS": "false",
    }

    def call(path, body=None, method=None, **query):
        url = f"http://127.0.0.1:{port}/solr/{path}?{urllib.parse.urlencode(query)}"
        request = urllib.request.Request(url, body, {"Content-Type": "application/json"}, method=method)
        with DIRECT.open(request, timeout=60) as response:
            return json.load(response)

    with (home / "console").open("w") as console:
        server = subprocess.Popen(
            [program, "start", "-f", "--force"],
            env=os.environ | {name: str(value) for name, value in settings.items()},
            stdout=console,
            stderr=console,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                call("admin/cores", action="STATUS")
                break
            except OSError:
                assert server.poll() is None and time.monotonic() < deadline, (home / "console").read_text()
                time.sleep(0.3)
        call("admin/cores", action="CREATE", name="core", instanceDir=home / "core")
        yield call
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.fixture(scope="module")
def logged(solr, tmp_path_factory):
    """A LETOR file of features that Solr logged, beside the feature set that made them."""
    random, folder = np.random.default_rng(0), tmp_path_factory.mktemp("logged")
    documents = [
        {"id": f"d{at}", "body_t": " ".join(random.choice(WORDS, random.integers(3, 12)))}
        | {"clicks_f": int(random.integers(5000)), "age_f": random.normal() / 1000}
        | ({"sale_f": 1} if at % 3 == 0 else {})
        for at in range(200)
    ]
    solr("core/update", json.dumps(documents).encode(), commit="true")
    kind = "org.apache.solr.ltr.feature."
    features = [{"name": "text", "class": kind + "SolrFeature", "params": {"q": "{!field f=body_t}${word}"}}]
    features += [
        {"name": one[:-2], "class": kind + "FieldValueFeature", "params": {"field": one}} for one in FIELDS
    ]
    (folder / "features.json").write_text(json.dumps([one | {"store": "shop"} for one in features]))
    solr("core/schema/feature-store", (folder / "features.json").read_bytes(), "PUT")
    lines = []
    for qid, word in enumerate(WORDS, 1):
        fields = f"id,logged:[features store=shop format=dense efi.word={word}]"
        for hit in solr("core/select", q=f"body_t:{word}", fl=fields, rows=200)["response"]["docs"]:
            text, clicks, age, sale = values = [
                float(pair.split("=")[1]) for pair in hit["logged"].split(",")
            ]
            label = np.searchsorted(
                [3.0, 4.5], 8 * text + clicks / 2500 - 500 * age + sale + random.normal() / 3
            )
            pairs = " ".join(f"{at}:{value}" for at, value in enumerate(values, 1))
            lines.append(f"{label} qid:{qid} {pairs} # {hit['id']}\n")
    (folder / "logged.letor").write_text("".join(lines))
    return folder


@pytest.mark.parametrize("learner", ["linear", "lambdamart", "rankboost", "mlp"])
def test_solr_gives_our_scores_back(solr, logged, cli, tmp_path, learner):
    cli("train", "--matrix", logged / "logged.letor", "--model", learner, "--deployable")
    model = tmp_path / "output" / "models" / f"{learner}.json"
    cli(
        "export",
        "--model-file",
        model,
        "--format",
        "solr",
        "--feature-names",
        logged / "features.json",
        "--store",
        "shop",
    )
    solr("core/schema/model-store", model.with_suffix(".solr.json").read_bytes(), "PUT")
    ours = load_model(model).rerank(read_matrix(logged / "logged.letor"))
    assert ours.score.nunique() > 30
    for qid, word in enumerate(WORDS, 1):
        rerank = f"{{!ltr model={learner} reRankDocs=200 efi.word={word}}}"
        hits = solr("core/select", q=f"body_t:{word}", rq=rerank, fl="id,score", rows=200)["response"]["docs"]
        expected = ours[ours.qid == str(qid)].set_index("docno").score.to_dict()
        assert {hit["id"]: hit["score"] for hit in hits} == pytest.approx(expected, abs=1e-5)
