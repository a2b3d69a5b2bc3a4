from itertools import product

import numpy as np
import pytest
from scipy import stats

from featmatrix.errors import InputError
from featmatrix.evaluation.comparison import Settings, compare_runs, compare_values
from featmatrix.evaluation.significance import holm
from featmatrix.formats.qrels_sources import read_qrels
from featmatrix.formats.run_sources import read_run


def contrast(ours, theirs, **settings):
    values = {"base": {"m": np.array(theirs, float)}, "new": {"m": np.array(ours, float)}}
    topics = [str(at) for at in range(len(ours))]
    return compare_values(topics, values, ["m"], settings=Settings(**settings)).contrasts["new"]["m"]


def sample(size):
    random = np.random.default_rng(size)
    theirs = random.random(size)
    return theirs + random.normal(0.04, 0.15, size), theirs


def test_t_test_and_interval_agree_with_scipy():
    ours, theirs = sample(60)
    found, expected = contrast(ours, theirs, alpha=0), stats.ttest_rel(ours, theirs)
    assert (found.p, found.trisk) == pytest.approx((expected.pvalue, expected.statistic))
    interval = stats.bootstrap([ours - theirs], np.mean, method="percentile").confidence_interval
    assert (found.low, found.high) == pytest.approx(interval, abs=0.004)


def test_wilcoxon_drops_zeros_and_sees_ties_through_rounding_errors():
    random = np.random.default_rng(1)
    ours, theirs = random.integers(1, 11, 90), random.integers(0, 10, 90)
    expected = stats.wilcoxon(ours - theirs, method="approx").pvalue
    assert contrast(ours / 10, theirs / 10, test="wilcoxon").p == pytest.approx(expected)
    assert contrast([1, 2, 3, 4, 5, 0], [0] * 6, test="wilcoxon").p == 2 / 32


def test_randomisation_is_near_the_exact_p_and_repeatable():
    ours, theirs = sample(12)
    sums = np.abs(np.array(list(product([-1, 1], repeat=12))) @ (ours - theirs))
    found = contrast(ours, theirs, test="randomisation").p
    assert found == pytest.approx((sums >= sums[-1] - 1e-12).mean(), abs=0.015)
    assert found == contrast(ours, theirs, test="randomization").p
    assert contrast([1] * 40, [0] * 40, test="randomisation(samples=99)").p == 0.01


@pytest.mark.parametrize("test", ["t", "wilcoxon", "randomisation"])
def test_equal_runs_and_single_topics_are_never_significant(test):
    same = contrast([0.1 + 0.2, 0.5], [0.3, 0.5], test=test)
    assert (same.p, same.ties, same.trisk, same.mark) == (1, 2, 0, "")
    assert contrast([1], [0], test=test).mark == ""


def test_holm_leaves_the_baseline_out_of_the_family():
    assert holm(np.array([0.04, 0.01])).tolist() == [0.04, 0.02]
    assert holm(np.array([0.03, 0.02, 0.6, 0.7])) == pytest.approx([0.09, 0.08, 1, 1])
    noise = stats.zscore(np.arange(20), ddof=1)
    values = {str(p): {"m": noise + stats.t.isf(p / 2, 19) / np.sqrt(20)} for p in (0.01, 0.04)}
    comparison = compare_values(
        list("abcdefghijklmnopqrst"), values | {"base": {"m": np.zeros(20)}}, ["m"], "base"
    )
    assert [one["m"].p_holm for one in comparison.contrasts.values()] == pytest.approx([0.02, 0.04])
    assert [one["m"].mark for one in comparison.contrasts.values()] == ["†", "†"]


def test_wins_losses_and_risk():
    ours, theirs = [0.9, 0.55, 0.45, 0.3, 0.1], [0.5, 0.5, 0.5, 0.5, 0.0]
    found = contrast(ours, theirs, band=0.1, alpha=2)
    assert (found.wins, found.ties, found.losses, found.win_ratio) == (2, 2, 1, 2)
    assert (found.gained, found.lost, found.gain_ratio) == pytest.approx((0.5, 0.2, 2.5))
    assert found.trisk == pytest.approx(stats.ttest_1samp([0.4, 0.05, -0.15, -0.6, 0.1], 0).statistic)
    assert contrast(ours, theirs).wins == 3


def test_judged_at_10_is_shown_only_where_unjudged_documents_reach_the_top():
    qrels = read_qrels({"1": {"a": 1, "b": 0}})
    judged, partly = read_run({"1": {"a": 1, "b": 2}}), read_run({"1": {"a": 1, "x": 2}})
    assert compare_runs(qrels, {"a": judged}, ["1"], "AP").shown == ["AP"]
    assert compare_runs(qrels, {"a": judged, "b": partly}, ["1"], "AP").shown == ["AP", "Judged@10"]


@pytest.mark.parametrize("settings", [{"test": "sign"}, {"band": -1}, {"alpha": float("nan")}, {"seed": -1}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(InputError):
        Settings(**settings)
