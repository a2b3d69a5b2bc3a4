import math

import numpy as np
import pytest
import pytrec_eval
from hypothesis import given, settings
from hypothesis import strategies as st

from featmatrix.arrays import offsets_of
from featmatrix.errors import InputError
from featmatrix.evaluation import MEASURES, Evaluator, per_topic
from featmatrix.evaluation.names import resolve
from featmatrix.evaluation.ranking import Judgments, join
from featmatrix.formats.columns import strings
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run


def value(measure, judgments, run):
    scores = run if isinstance(run, dict) else {docno: -rank for rank, docno in enumerate(run)}
    return per_topic(read_qrels({"1": judgments}), read_run({"1": scores}), [measure])[measure][0]


def textbook(measure, kinds):
    """Ten relevant documents in all; r is relevant, h highly so, and n is not."""
    judgments = {f"d{rank}": "nrh".index(kind) for rank, kind in enumerate(kinds)}
    missed = {f"missed{at}": 1 for at in range(10 - len(kinds.replace("n", "")))}
    return round(value(measure, judgments | missed, list(judgments)), 4)


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ("rrrnn", [0.6, 0.3, 0.4]),
        ("rrnnn", [0.4, 0.2, 0.2667]),
        ("r", [1, 0.1, 0.1818]),
        ("rrn", [0.6667, 0.2, 0.3077]),
    ],
)
def test_textbook_sets(kinds, expected):
    assert [textbook(measure, kinds) for measure in ("SetP", "SetR", "SetF")] == expected


@pytest.mark.parametrize(
    ("kinds", "expected"),
    [
        ("rrrnn", [0.3]),
        ("nnrrr", [0.1433]),
        ("rnrnh", [0.2267, 2.2737, 2.6606]),
        ("hnnrr", [0.21, 2.8175, 3.8175]),
    ],
)
def test_textbook_lists(kinds, expected):
    assert [
        textbook(measure, kinds) for measure in ("AP", "DCG", "DCG(dcg=exp-log2)")[: len(expected)]
    ] == expected


@pytest.mark.parametrize(
    ("measure", "judgments", "run", "expected"),
    [
        ("RR", {"d10": 1}, {"d10": 1.0, "d9": 1.0}, 0.5),
        ("RR", {"a": 1}, {"a": 1.00000002, "b": 1.00000001}, 1),
        ("AP", {"a": 1, "b": 1}, "a", 0.5),
        ("nDCG", {"a": 1, "b": 1}, "a", 0.6131),
        ("nDCG", {"a": 1, "b": 3}, "ab", 0.7967),
        ("nDCG(dcg=exp-log2)", {"a": 1, "b": 3}, "ab", 0.7098),
        ("nDCG(dcg='exp-log2')@10", {"a": 0, "b": 31, "c": 5000}, "acb", 0.6309),
        ("nDCG", {"a": -2, "b": 1}, "ab", 0.6309),
        ("Bpref", {"a": 1, "b": 1}, "xa", 0.5),
        ("Judged@4", {"a": -2, "b": 0, "c": 1}, "abc", 0.5),
        ("unj_4", {"a": -2, "b": 0, "c": 1}, "abc", 0.25),
        ("P(rel=2)@2", {"a": 1, "b": 2}, "ab", 0.5),
        ("RR@1", {"b": 1}, "ab", 0),
        ("IPrec@0.5", dict.fromkeys("abc", 1), "axbyc", 0.6667),
        ("iprec_at_recall_0.70", dict.fromkeys("abc", 1), "axbyc", 0.6667),
        ("iprec_at_recall_0.40", dict.fromkeys("abc", 1), "axbyc", 1),
        ("ndcg_1=1,3=7", {"a": 1, "b": 3}, "ab", 0.7098),
    ],
)
def test_cases_that_give_plausible_wrong_numbers(measure, judgments, run, expected):
    assert round(value(measure, judgments, run), 4) == expected


DOCNOS = st.sampled_from([f"d{number}" for number in range(25)])
TOPICS = st.sampled_from("12345")
QRELS = st.dictionaries(TOPICS, st.dictionaries(DOCNOS, st.integers(-2, 4), min_size=1), min_size=1)
RUNS = st.dictionaries(TOPICS, st.dictionaries(DOCNOS, st.integers(-3, 3).map(float), min_size=1), min_size=1)

IN_TREC_EVAL = ["map", "Rprec", "bpref", "recip_rank", "P.1,5,30", "recall.1,5,30", "ndcg", "ndcg_cut.1,5,30"]
IN_TREC_EVAL += [
    "map_cut.1,5",
    "success.1,5",
    "set_P",
    "set_recall",
    "set_F",
    "num_ret",
    "num_rel",
    "num_rel_ret",
]
IN_TREC_EVAL += ["num_nonrel_judged_ret", "infAP", "G", "binG", "Rndcg", "ndcg_rel", "utility", "set_map"]
IN_TREC_EVAL += ["relative_P.3,5", "Rprec_mult.0.5,1.0", "set_relative_P"]


@settings(max_examples=200)
@given(QRELS, RUNS, st.integers(1, 3))
def test_measures_agree_with_trec_eval(qrels, run, rel):
    # trec_eval crashes on a topic whose labels are all negative; an unretrieved 0 keeps it alive.
    qrels = {topic: one if max(one.values()) >= 0 else one | {"other": 0} for topic, one in qrels.items()}
    expected = pytrec_eval.RelevanceEvaluator(qrels, IN_TREC_EVAL, rel).evaluate(run)
    ours = read_qrels(qrels)
    ranking = join(ours, read_run(run), Judgments.of(ours, ours.topics))
    for measure in resolve(IN_TREC_EVAL, rel):
        for topic, found in zip(qrels, measure.compute(ranking), strict=True):
            if topic in run:
                assert found == pytest.approx(np.nan_to_num(expected[topic][measure.name])), measure.name
            elif measure.name != "num_rel":
                assert found == 0, measure.name


def cascade(chances):
    return sum(p / (at + 1) * math.prod(1 - q for q in chances[:at]) for at, p in enumerate(chances))


def brute_force(labels, judgments, top):
    """`labels` is the ranked list, with None for a document that the qrels lack."""
    gains = [max(label or 0, 0) for label in labels]
    ideal = sorted((label for label in judgments.values() if label > 0), reverse=True)
    unjudged = [label is None or label < 0 for label in labels]
    found = [sum(gain > 0 for gain in gains[:rank]) for rank in range(len(gains) + 1)]
    hits = [rank for rank, gain in enumerate(gains, 1) if gain]

    def dcg(grades):
        return sum((2**grade - 1) / math.log2(rank + 1) for rank, grade in enumerate(grades[:5], 1))

    q = sum((found[rank] + sum(gains[:rank])) / (rank + sum(ideal[:rank])) for rank in hits if rank <= 5)
    err, best_err = (cascade([grade / (top + 1) for grade in grades[:5]]) for grades in (gains, ideal))
    return {
        "nDCG(dcg=exp-log2)@5": dcg(gains) / dcg(ideal) if ideal else 0,
        "ERR@5": cascade([(2**gain - 1) / 16 for gain in gains[:5]]),
        "nERR@5": err / best_err if ideal else 0,
        "Q@5": q / min(5, len(ideal)) if ideal else 0,
        "RBP(p=0.9)": sum(0.1 * 0.9 ** (rank - 1) for rank in hits),
        "RBP_residual(p=0.9)": 0.9 ** len(labels)
        + sum(0.1 * 0.9**at for at, no in enumerate(unjudged) if no),
        "Judged@5": unjudged[:5].count(False) / 5,
        "IPrec@0.5": max((found[r] / r for r in hits if found[r] >= (len(ideal) + 1) // 2), default=0),
    }


@given(QRELS, RUNS)
def test_the_other_measures_agree_with_their_formulas(qrels, run):
    top = max(0, *(label for one in qrels.values() for label in one.values()))
    ours = per_topic(read_qrels(qrels), read_run(run), list(brute_force([], {}, 0)), list(qrels))
    for at, (topic, judgments) in enumerate(qrels.items()):
        order = sorted(run.get(topic, {}).items(), key=lambda row: row[::-1], reverse=True)
        expected = brute_force([judgments.get(docno) for docno, _ in order], judgments, top)
        assert {name: values[at] for name, values in ours.items()} == pytest.approx(expected, abs=1e-12)


@given(QRELS, RUNS)
def test_scoring_candidates_again_equals_evaluating_their_run(qrels, run):
    judgments, topics = read_qrels(qrels), [*run, "empty"]
    docnos = strings([docno for one in run.values() for docno in one])
    evaluator = Evaluator(judgments, topics, offsets_of([*map(len, run.values()), 0]), docnos)
    scores = np.array([score for one in run.values() for score in one.values()])
    for name, values in per_topic(judgments, read_run(run), "AP,nDCG@5,Bpref,Judged@5", topics).items():
        assert evaluator.per_topic(scores, name) == pytest.approx(values)


def test_tied_predictions_get_no_credit_from_the_order_of_rows():
    evaluator = Evaluator(
        read_qrels({"1": {"a": 1}, "2": {"a": 0}}), ["1", "2"], offsets_of([2, 1]), strings(list("aba"))
    )
    assert evaluator.per_topic(np.zeros(3), "nDCG").round(4).tolist() == [0.6309, 0]


def test_every_measure_has_a_summary_and_a_name_that_parses_back():
    for entry in MEASURES:
        name = entry.name + "@1" * ("k" in entry.parameters)
        assert entry.summary and math.isfinite(value(name, {"a": 1}, "ab"))


def test_names_of_both_styles_are_kept_as_typed():
    names = [
        measure.name for measure in resolve(["MAP, map,ndcg@10", "P.10,5,RBP(p=0.90,rel=2)", "ndcg_cut_10"])
    ]
    assert names == ["MAP", "map", "ndcg@10", "P_5", "P_10", "RBP(p=0.90,rel=2)", "ndcg_cut_10"]


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        ("nDGC@10", "did you mean 'nDCG'"),
        ("ndgc_cut.10", "did you mean 'ndcg_cut'"),
        ("Judged", "needs a cutoff"),
        ("P@0", "at least 1"),
        ("P.x", "whole number"),
        ("map.5", "takes no parameters"),
        ("RBP(q=0.9)", "unknown RBP parameter"),
        ("ERR@10", r"ERR\(top=5\)"),
        ("gm_map", "a value for each topic"),
    ],
)
def test_a_bad_measure_is_refused(measure, message):
    with pytest.raises(InputError, match=message):
        value(measure, {"a": 5}, "a")


def test_rmit_1_has_its_recomputed_figures(data):
    folder = data / "ntcir13-www"
    run = read_run(folder / "runs/RMIT-E-NU-Own-1.run")
    values = per_topic(read_qrels(folder / "wwwE.qrels"), run, "Q@10,nERR@10,nDCG(dcg=exp-log2)@5")
    assert [round(one.mean(), 4) for one in values.values()] == [0.6548, 0.7463, 0.4670]


# The other cases have ties, which rbp_eval averages over, or fractional labels.
@pytest.mark.parametrize(("case", "gain"), [(1, ""), (2, ""), (3, ""), (4, ""), (9, ",scale=0.25"), (10, "")])
def test_rbp_evals_cases(data, case, gain):
    folder = data / "rbp_eval"
    arguments, *rows = [
        line.split() for line in (folder / f"{case}.spec").read_text().splitlines() if line[:1] not in "#"
    ]
    qrels, run = read_qrels(folder / arguments[-2]), read_run(folder / arguments[-1])
    expected = np.array([row for row in rows if len(row) == 2], float).reshape(3, 3, 3, 2)
    for (at_depth, at_p), _ in np.ndenumerate(expected[0, :, :, 0]):
        k, p = (2, 5, 10)[at_depth], (0.5, 0.8, 0.95)[at_p]
        ours = np.array(
            list(
                per_topic(
                    qrels, run, [f"RBP(p={p}{gain})@{k}", f"RBP_residual(p={p})@{k}"], ["1", "2"]
                ).values()
            )
        )
        assert np.vstack([ours.T, ours.mean(axis=1)]) == pytest.approx(expected[:, at_depth, at_p], abs=1e-4)
