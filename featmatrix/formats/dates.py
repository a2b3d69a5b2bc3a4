"""Dates as collections write them, as seconds since 1970 in UTC."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache

MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = rf"(?P<month>{'|'.join(MONTHS)})[a-z]*"
_DATES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"^(?P<year>\d{4})[/.-](?P<month>\d\d?)(?:[/.-](?P<day>\d\d?))?\b",
        r"^(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)$",
        rf"\b(?P<day>\d\d?)[ -]{_MONTH_NAME}[ ,.-]+(?P<year>\d{{4}})",
        rf"\b{_MONTH_NAME}[ ,.]*(?:(?P<day>\d\d?)[a-z]*[ ,]+)?(?P<year>\d{{4}})",
        r"^(?P<year>\d{4})$",
    )
]
_DATED_DOCNOS = [
    re.compile(pattern)
    for pattern in (
        r"^LA(?P<month>\d\d)(?P<day>\d\d)(?P<year>\d\d)-\d",
        r"^[A-Z]{2,4}(?P<year>\d\d)(?P<month>\d\d)(?P<day>\d\d)-\d",
        r"^[A-Z_]{3,8}(?P<year>(?:19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)[.-]\d",
    )
]


def _by_pattern(text: str, patterns: list[re.Pattern[str]]) -> float | None:
    match = next(filter(None, (pattern.search(text) for pattern in patterns)), None)
    if not match:
        return None
    parts = {"month": "1", "day": "1"} | {
        key: value.lower() for key, value in match.groupdict().items() if value
    }
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 1900 if year >= 50 else 2000
    try:
        month = MONTHS.index(parts["month"]) + 1 if parts["month"] in MONTHS else int(parts["month"])
        return datetime(year, month, int(parts["day"]), tzinfo=UTC).timestamp()
    except ValueError:
        return None


@lru_cache(maxsize=1 << 16)
def timestamp(text: str) -> float | None:
    """None where it is no date, or could be two, as 01/02/2024 could."""
    text = " ".join(text[:200].split())
    if re.fullmatch(r"[0-9]{9,10}(\.0)?|[0-9]{12,13}", text):
        return float(text) / (1000 if text.isdigit() and len(text) > 10 else 1)
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        try:
            moment = parse(text)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            continue
    return _by_pattern(text, _DATES)


def docno_timestamp(docno: str) -> float | None:
    """The date in a newswire's docno, such as AP890101-0001, LA010189-0001 or NYT19980601.0001."""
    return _day_in(docno.rstrip("0123456789") + "0")


@lru_cache(maxsize=1 << 16)
def _day_in(docno: str) -> float | None:
    return _by_pattern(docno, _DATED_DOCNOS)
