"""A comparison in a sentence."""

import math

from featmatrix.errors import count
from featmatrix.report.pages.findings import Part
from featmatrix.report.tables import cell_text, p_value, signed

FEW_TOPICS = 10


def featured_run(part: Part) -> str:
    """The best run by the first measure, the baseline aside unless it is alone."""
    comparison = part.comparison
    others = list(comparison.contrasts) or [comparison.baseline]
    return max(others, key=lambda run: comparison.mean(run, comparison.measures[0]))


def verdict(part: Part) -> tuple[str, str]:
    """Did the run beat the baseline, by how much, and significantly? And the figures behind that."""
    comparison, run = part.comparison, featured_run(part)
    measure, baseline = comparison.measures[0], comparison.baseline
    topics = count(len(comparison.topics), part.topics_noun)
    ours, theirs = (cell_text(comparison.mean(one, measure)) for one in (run, baseline))
    if run == baseline:
        return f"{run} reaches {measure} {ours} on {topics}.", "There is no other run to compare it with."

    contrast = comparison.contrasts[run][measure]
    subject = (
        run if len(comparison.contrasts) == 1 else f"{run}, the best of {len(comparison.contrasts)} runs,"
    )
    difference = round(contrast.difference, 12)
    amount = cell_text(abs(difference)) if math.isnan(contrast.relative) else f"{abs(contrast.relative):.1%}"
    if difference == 0:
        sentence = f"{subject} is level with {baseline} in {measure} on {topics}."
    else:
        ending = "" if part.is_seen else f", {_significance(contrast.p_holm)}"
        verb = "beats" if difference > 0 else "loses to"
        sentence = f"{subject} {verb} {baseline} by {amount} in {measure} on {topics}{ending}."

    evidence = f"{measure} {ours} against {theirs}: {signed(difference).text}"
    if not math.isnan(contrast.low):
        evidence += f", with a 95% interval of {signed(contrast.low).text} to {signed(contrast.high).text}"
    evidence += f". Better on {count(contrast.wins, 'topic')}, "
    evidence += f"level on {contrast.ties:,}, worse on {contrast.losses:,}."
    if len(comparison.topics) < FEW_TOPICS:
        evidence += " So few topics say little" + (
            ": --folds 5 tests on all of them." if part.kind == "test" else "."
        )
    return sentence, evidence


def _significance(p: float) -> str:
    if math.isnan(p):
        return "which is too few for a test of significance"
    text = p_value(p).text
    relation = text.replace("<", "<\xa0") if text.startswith("<") else f"=\xa0{text}"
    return f"{'and that is' if p < 0.05 else 'but that is not'} significant (p\xa0{relation})"
