import os
import random
import shutil

import brute
import pytest

import featmatrix
from featmatrix import sample
from featmatrix.index import tasks

TOPICS = {"1": "owl river", "2": "elk mail"}


def write(path, seed):
    records = (
        f"<DOC><DOCNO>{seed}-{d['docno']}</DOCNO><HEAD>{d['title']}</HEAD><TEXT>{d['body']}</TEXT></DOC>\n"
        for d in brute.random_documents(seed)
    )
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(records))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "SEGMENT_BYTES", 6000)
    for seed in range(6):
        write(tmp_path / "docs" / f"f{seed}", seed)
    return tmp_path


def search(folder, **settings):
    return featmatrix.search(folder / "docs", TOPICS, output=folder / "out", **settings)


def segments(folder):
    return {path.name: path.stat().st_mtime_ns for path in (folder / "out/index").glob("*.segment")}


def test_the_index_is_reused_and_only_what_is_new_is_added(folder):
    first, before = search(folder), segments(folder)
    assert len(before) > 2 and search(folder, jobs=1).equals(first) and segments(folder) == before
    write(folder / "docs/f3a", 9)
    assert search(folder).equals(featmatrix.search(folder / "docs", TOPICS))
    assert segments(folder).items() > before.items() and len(segments(folder)) == len(before) + 1


def test_an_interrupted_build_resumes(folder):
    first, before = search(folder), segments(folder)
    lost = sorted(before)[0]
    for path in [*(folder / "out/index").glob("*.catalog"), folder / "out/index" / lost]:
        path.unlink()
    del before[lost]
    assert search(folder).equals(first) and segments(folder).items() > before.items()


def test_the_index_is_never_stale(folder):
    path, first = folder / "docs/f0", search(folder)
    status = path.stat()
    path.write_text(path.read_text().replace("owl", "cod"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    edited = search(folder)
    assert not edited.equals(first) and edited.equals(featmatrix.search(folder / "docs", TOPICS))
    path.unlink()
    assert not search(folder).docno.str.startswith("0-").any()
    assert not search(folder, stemmer="none").equals(search(folder))


@pytest.mark.parametrize("seed", range(8))
def test_a_damaged_index_is_rebuilt(folder, caplog, seed):
    first, chance = search(folder), random.Random(seed)
    path = chance.choice(sorted((folder / "out/index").glob("*.catalog" if seed < 3 else "*.segment")))
    data = bytearray(path.read_bytes())
    data[chance.randrange(len(data))] ^= 4
    path.write_bytes([data, data[: len(data) // 2], b""][seed % 3])
    assert search(folder).equals(first) and "damaged" in caplog.text


def test_only_our_own_files_are_deleted_and_none_is_indexed(folder):
    for output in (folder / "docs/out", folder / "docs"):
        (output / "index").mkdir(parents=True)
        (output / "index/mine.segment").write_text("mine")
        for stemmer in ("none", "porter", "english"):
            run = featmatrix.search(folder / "docs", TOPICS, output=output, stemmer=stemmer)
        assert len(featmatrix.Index(folder / "docs", output=output)) == 96 and len(run)
        assert (output / "index/mine.segment").exists() and len(list(output.glob("index/*.catalog"))) == 1


def test_the_order_of_the_files_and_the_jobs_change_no_bit(tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "SEGMENT_BYTES", 30_000)
    records = [f"{record}</DOC>\n" for record in sample.COLLECTION.read_text().split("</DOC>")[:-1]]
    random.Random(0).shuffle(records)
    for start in range(7):
        (tmp_path / str(start)).write_text("".join(records[start::7]))
    matrices = [
        featmatrix.build(c, sample.TOPICS, sample.QRELS, candidates="sdm", jobs=j)
        for c, j in ((sample.COLLECTION, 1), (tmp_path, 3))
    ]
    assert matrices[0].equals(matrices[1])


@pytest.mark.parametrize("name", ["vaswani/doc-text.trec", "cranfield/cran.all.1400.xml", "cacm/cacm.all"])
def test_the_index_is_no_larger_than_the_text(data, tmp_path, name):
    for source in (data / name, sample.COLLECTION):
        featmatrix.Index(source, output=tmp_path / "out")
        assert (
            sum(path.stat().st_size for path in (tmp_path / "out/index").iterdir()) <= source.stat().st_size
        )
        shutil.rmtree(tmp_path / "out")


def test_open_segments_hold_no_open_files(small_segments):
    before = len(os.listdir("/dev/fd"))  # noqa: PTH208
    index = featmatrix.Index({str(n): "owl" for n in range(400)})
    assert len(index.segments) == 100 and len(os.listdir("/dev/fd")) < before + 10  # noqa: PTH208
