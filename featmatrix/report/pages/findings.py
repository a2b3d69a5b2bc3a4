"""What a report is made from. Whatever is not known is left empty, and the page leaves it out."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from featmatrix.arrays import Floats, Longs
from featmatrix.evaluation.comparison import Comparison
from featmatrix.formats.matrix import Matrix
from featmatrix.formats.qrels import Qrels
from featmatrix.formats.runs import Run
from featmatrix.report.pages.snippets import Texts


@dataclass(frozen=True)
class Part:
    """Runs on one set of topics."""

    kind: str
    """`test`, `training`, `validation`, `cross-validated`; or empty."""
    runs: Mapping[str, Run]
    comparison: Comparison

    @property
    def names(self) -> list[str]:
        """The baseline first."""
        return [self.comparison.baseline, *self.comparison.contrasts]

    @property
    def is_seen(self) -> bool:
        """Whether the models were fitted to these topics, so that no test of significance applies."""
        return self.kind in ("training", "validation")

    @property
    def topics_noun(self) -> str:
        return f"{self.kind} topic".strip()


@dataclass(frozen=True)
class Explanation:
    """How a model made its run."""

    importances: Mapping[str, float]
    features: Sequence[str]
    contributions: Callable[[Longs], Floats]
    """For rows of the matrix, what each of `features` adds to the score."""


@dataclass(frozen=True)
class Findings:
    parts: Sequence[Part]
    """The verdict is on the first."""
    qrels: Qrels
    provenance: Mapping[str, Sequence[str]]
    remarks: Sequence[str] = ()
    queries: Mapping[str, str] = field(default_factory=dict)
    texts: Texts | None = None
    matrix: Matrix | None = None
    explanations: Mapping[str, Explanation] = field(default_factory=dict)
    """By run."""
    explanations_note: str = ""


def rounded(values: Floats) -> list[float]:
    """At the four decimals of the tables. numpy's rounding can differ from theirs in the last place."""
    return [round(value, 4) for value in values.tolist()]
