"""Runs side by side on the same topics, each set against a baseline."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from featmatrix.arrays import Floats
from featmatrix.errors import InputError, unknown
from featmatrix.evaluation.measure import Measure
from featmatrix.evaluation.names import DEFAULT_MEASURES, resolve
from featmatrix.evaluation.ranking import Judgments, join
from featmatrix.evaluation.significance import TESTS, bootstrap_interval, holm, risk_weighted, t_statistic
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run
from featmatrix.spec import parse

JUDGED = "Judged@10"


@dataclass(frozen=True)
class Settings:
    test: str = "t"
    band: float = 0.0
    """A topic is a tie if the difference is at most this share of the baseline's value."""
    alpha: float = 1.0
    """TRisk counts a loss 1+α times."""
    seed: int = 0

    def __post_init__(self) -> None:
        TESTS.bind(self.test)
        if not (0 <= self.band < math.inf and 0 <= self.alpha < math.inf and self.seed >= 0):
            raise InputError("the tie band, TRisk's alpha and the seed must be numbers, and at least 0")

    @property
    def test_title(self) -> str:
        return str(TESTS[parse(self.test).name].traits["title"])


def _quotient(above: float, below: float) -> float:
    return above / below if below else math.inf if above else math.nan


@dataclass(frozen=True)
class Contrast:
    """One run against the baseline, by one measure."""

    differences: Floats
    difference: float
    relative: float
    """The difference as a share of the baseline's mean."""
    low: float
    high: float
    """The ends of the difference's 95% bootstrap interval."""
    p: float
    p_holm: float
    """Corrected over all runs that this measure sets against the baseline."""
    wins: int
    ties: int
    losses: int
    gained: float
    lost: float
    """The sums of the absolute differences over the wins, and over the losses."""
    trisk: float

    @property
    def mark(self) -> str:
        return "‡" if self.p_holm < 0.01 else "†" if self.p_holm < 0.05 else ""

    @property
    def win_ratio(self) -> float:
        return _quotient(self.wins, self.losses)

    @property
    def gain_ratio(self) -> float:
        return _quotient(self.gained, self.lost)


@dataclass(frozen=True)
class Comparison:
    topics: list[str]
    measures: list[str]
    """Those asked for, which are tested."""
    baseline: str
    values: Mapping[str, Mapping[str, Floats]]
    """By run, then by measure: a value for each topic. Judged@10 and RBP's residuals may be here too."""
    contrasts: Mapping[str, Mapping[str, Contrast]]
    """By run, then by measure. The baseline has none."""
    settings: Settings = Settings()
    residuals: Mapping[str, str] = field(default_factory=dict)
    """For an RBP among the measures, the name of its residual in `values`."""

    @property
    def runs(self) -> list[str]:
        return list(self.values)

    @property
    def shown(self) -> list[str]:
        """The measures, and Judged@10 if unjudged documents reach the top."""
        return self.measures + [JUDGED] * (
            JUDGED not in self.measures and JUDGED in self.values[self.baseline]
        )

    def mean(self, run: str, measure: str) -> float:
        return float(self.values[run][measure].mean())

    def extremes(self, run: str, measure: str, most: int) -> tuple[list[int], list[int]]:
        """The numbers of the topics that gained most, and of those that lost most."""
        differences = self.contrasts[run][measure].differences
        gains, losses = (np.argsort(sign * differences, kind="stable")[:most] for sign in (-1, 1))
        return gains[differences[gains] > 0].tolist(), losses[differences[losses] < 0].tolist()


def compare_runs(
    qrels: Qrels,
    runs: Mapping[str, Run] | Iterable[tuple[str, Run]],
    topics: Sequence[str],
    measures: str | Iterable[object] = DEFAULT_MEASURES,
    baseline: str | None = None,
    settings: Settings | None = None,
    rel: int = 1,
) -> Comparison:
    """Named runs on `topics`, where one that a run lacks counts 0. The first is the default baseline."""
    asked = resolve(measures, rel)
    extras = [measure.residual for measure in asked if measure.residual] + resolve(JUDGED)
    every: list[Measure] = [*asked, *extras]
    judgments = Judgments.of(qrels, topics)
    values, has_unjudged = {}, False
    for name, run in runs.items() if isinstance(runs, Mapping) else runs:
        ranking = join(qrels, run, judgments)
        values[name] = {measure.name: measure.compute(ranking) for measure in every}
        has_unjudged |= bool((ranking.judged(10).total() < ranking.length(10)).any())
    names = [measure.name for measure in asked]
    if not has_unjudged and JUDGED not in names:
        for by_measure in values.values():
            del by_measure[JUDGED]
    residuals = {measure.name: measure.residual.name for measure in asked if measure.residual}
    return compare_values(topics, values, names, baseline, settings, residuals)


def compare_values(
    topics: Sequence[str],
    values: Mapping[str, Mapping[str, Floats]],
    measures: Sequence[str],
    baseline: str | None = None,
    settings: Settings | None = None,
    residuals: Mapping[str, str] | None = None,
) -> Comparison:
    """Compare per-topic values that are already known: by run, then by measure."""
    if not (values and topics and measures):
        raise InputError("a comparison needs at least one run, one topic and one measure")
    baseline, settings = next(iter(values)) if baseline is None else baseline, settings or Settings()
    if baseline not in values:
        raise unknown("baseline", baseline, values)
    others = [run for run in values if run != baseline]
    contrasts: dict[str, dict[str, Contrast]] = {run: {} for run in others}
    if others:
        ours = np.array([values[run][measure] for measure in measures for run in others])
        theirs = np.repeat([values[baseline][measure] for measure in measures], len(others), axis=0)
        for at, contrast in enumerate(_contrasts(ours, theirs, len(others), settings)):
            contrasts[others[at % len(others)]][measures[at // len(others)]] = contrast
    return Comparison(list(topics), list(measures), baseline, values, contrasts, settings, residuals or {})


def _contrasts(ours: Floats, theirs: Floats, family_size: int, settings: Settings) -> list[Contrast]:
    # Rounded, so that 0.3 − 0.2 equals 0.2 − 0.1, and a sum taken in another order is no win.
    differences = np.round(ours - theirs, 12)
    p = TESTS.bind(settings.test)(differences, settings.seed)
    corrected = np.concatenate([holm(family) for family in p.reshape(-1, family_size)])
    intervals = bootstrap_interval(differences, settings.seed)
    weighted = risk_weighted(differences, settings.alpha)
    trisk = t_statistic(weighted)
    margin = np.round(settings.band * np.abs(theirs), 12)
    won, lost = differences > margin, differences < -margin
    return [
        Contrast(
            differences=row,
            difference=float(row.mean()),
            relative=float(row.mean() / theirs[at].mean()) if theirs[at].mean() else math.nan,
            low=float(intervals[at, 0]),
            high=float(intervals[at, 1]),
            p=float(p[at]),
            p_holm=float(corrected[at]),
            wins=int(won[at].sum()),
            ties=int((~won[at] & ~lost[at]).sum()),
            losses=int(lost[at].sum()),
            gained=float(row[won[at]].sum()),
            lost=float(np.abs(row[lost[at]]).sum()),
            trisk=float(trisk[at]),
        )
        for at, row in enumerate(differences)
    ]
