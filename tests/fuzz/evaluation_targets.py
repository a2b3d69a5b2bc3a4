import gzip
import io
from pathlib import Path

from featmatrix.evaluation.names import resolve_as_trec_eval
from featmatrix.evaluation.ranking import Judgments, join
from featmatrix.formats.qrels import write_qrels
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run
from featmatrix.formats.runs import write_run

RUN = b"1 Q0 a 1 2.5 mine\n1 Q0 0046 2 2.5 mine more\n# note\n"
RUN += b"02\tQ0\thttp://a/b,c\t1\t-1e-3\tmine\r\n1 Q0 c 3 inf x\n"
QRELS = b"1 0 a 1\n1 0 b -2\n\n# note\n02 Q0 http://a/b,c 3\r\n1 0 a 1\n"


def run(path):
    write_run(read_run(path), io.BytesIO())


def qrels(path):
    write_qrels(read_qrels([path, {"1": {"46": 1}}]), io.BytesIO())


def measures(path):
    judgments = read_qrels({"1": {"a": 2, "b": 0, "c": -1}, "2": {"a": 1}})
    ranking = join(judgments, read_run({"1": {"a": 1, "x": 2, "c": 2}}), Judgments.of(judgments, ["1", "2"]))
    for measure in resolve_as_trec_eval(Path(path).read_bytes().decode(errors="replace").split("\n")):
        measure.compute(ranking)


TARGETS = {
    "run": (
        run,
        [
            RUN,
            gzip.compress(RUN),
            RUN.decode().encode("utf-16"),
            b'Title;;\nqid;docno;score\n1;"a b";2,5\n;;\n2;c;1\n',
            b"1,Q0,a,1,2.5,r\n",
        ],
        ".run",
    ),
    "qrels": (
        qrels,
        [
            QRELS,
            b"01 0046 0 0\n01 1410 0 0\n",
            b"0001 a L2\n0001 b L0\n",
            b"query-id\tcorpus-id\tscore\n1\ta\t1.0\n",
            b'Title\nTopic,Doc,Grade,Note\n1,"a",yes,"x\ny"\n',
            b"1;a;2\n1;b;0\n",
            b'{"1": {"a": 1}, "2": {"b": 0}}',
            b'{"qid": 1, "docno": "a", "label": 1}\n' * 2,
            b"1\ta b\t1\n",
        ],
        ".txt",
    ),
    "measures": (
        measures,
        [
            b"P.5,10\nndcg_cut_10\nrbp.p=0.8\nndcg.1=1,2=3\nG.1=2",
            b"nDCG(dcg=exp-log2)@10,RBP(p=0.9,rel=2),ERR(top=3)@5,IPrec@0.5,Q@3",
            b"utility.1,-1,0,0\nRprec_mult.0.5\nrelative_P.3\nrelstring.4\nset_F.2\n11pt_avg.0.2,0.5",
        ],
        ".txt",
    ),
}
