"""Matching ids that two files spell differently, such as topic `051` and topic `51`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from featmatrix.arrays import Longs
from featmatrix.errors import InputError, some
from featmatrix.formats.columns import find, string_parts, strings, take, to_numpy

_BLANK = r"[\x00- ]"
_PADDED = r"^0+([0-9]+)$"


def as_word(text: str) -> str:
    """An id as one field of a TREC line: no blank inside, and no comment sign in front."""
    return re.sub("^#", "%23", re.sub(_BLANK, "%20", text))


def as_words(docnos: pa.Array) -> pa.Array:
    """Docnos as fields of TREC lines. The same array comes back if none holds a blank."""
    data, _ = string_parts(docnos)
    has_blank = len(data) and data.min() <= ord(" ")
    return pc.replace_substring_regex(docnos, _BLANK, "%20") if has_blank else docnos


def _plain(text: str) -> str:
    if not text.isdecimal():
        return as_word(text)
    # A Japanese keyboard types full-width digits.
    return unicodedata.normalize("NFKC", text).lstrip("0") or "0"


def match_ids(ours: Sequence[str], theirs: Sequence[str]) -> dict[str, str]:
    """Their spelling of each of our ids that they have: exact, else `051` = `51` where unambiguous."""
    exact = set(theirs)
    if exact.issuperset(ours):
        return {one: one for one in ours}
    our_forms, their_forms = Counter(map(_plain, set(ours))), Counter(map(_plain, exact))
    loose = {form: one for one in exact if our_forms[form := _plain(one)] == their_forms[form] == 1}
    return {
        one: one if one in exact else loose[_plain(one)]
        for one in ours
        if one in exact or _plain(one) in loose
    }


def match_topics(
    ours: Sequence[str], theirs: Sequence[str], our_name: object, their_name: object, suspect_from: int = 3
) -> dict[str, str]:
    """`match_ids`, but refusing two files that share no topic, or that number the same topics differently.

    The second is Cranfield's trap: topics 1, 2, 4, 8 …, and qrels that count them 1, 2, 3, 4 …. It is
    looked for only with `suspect_from` topics or more.
    """
    matched = match_ids(ours, theirs)
    if not matched:
        raise InputError(
            f"no topic id is shared: {our_name} has {some(ours) or 'none'}, "
            f"and {their_name} has {some(theirs) or 'none'}"
        )
    if max(len(matched), suspect_from - 1) < len(ours) == len(theirs) and _are_positions(theirs, of=ours):
        raise InputError(
            f"{our_name} numbers its {len(ours):,} topics {some(ours, 5)}, with gaps, and {their_name} "
            f"numbers as many from 1 to {len(ours):,}, probably by position: read the topics with "
            "--topic-ids position"
        )
    return matched


def _are_positions(ids: Sequence[str], of: Sequence[str]) -> bool:
    if not all(one.isdecimal() and len(one) < 19 for one in of):
        return False
    numbers = [int(one) for one in of]
    has_gaps = max(numbers) - min(numbers) >= len(numbers)
    return has_gaps and set(map(_plain, ids)) == {str(place + 1) for place in range(len(ids))}


def _padded_sizes(docnos: pa.Array) -> Longs:
    """The lengths of the docnos that start with a needless zero."""
    data, offsets = string_parts(docnos)
    rows = np.flatnonzero(data.take(offsets[:-1], mode="clip") == ord("0")) if len(data) else offsets[:0]
    sizes: Longs = offsets[rows + 1] - offsets[rows]
    return sizes[sizes > 1]


def _plain_docnos(docnos: pa.Array) -> pa.Array:
    is_padded = _padded_sizes(docnos).any()
    return as_words(pc.replace_substring_regex(docnos, _PADDED, r"\1") if is_padded else docnos)


def match_docnos(ours: pa.Array, collection: pa.Array) -> Longs:
    """Each docno's place in a whole collection, or -1.

    Exact first. Then `0046` is `46`, unless the collection or our own docnos hold two such spellings.
    """
    places = find(ours, collection)
    if (places >= 0).all():
        return places
    encoded = ours.dictionary_encode()
    our_forms, their_forms = _plain_docnos(encoded.dictionary), _plain_docnos(collection)
    forms = our_forms.dictionary_encode()
    form_of = to_numpy(forms.indices)
    their_form_of = to_numpy(pc.index_in(their_forms, value_set=forms.dictionary))
    rows = np.flatnonzero(their_form_of >= 0)
    place_of_form = np.full(len(forms.dictionary), -1)
    place_of_form[their_form_of[rows]] = rows
    place_of_form[np.bincount(their_form_of[rows], minlength=len(place_of_form)) > 1] = -1
    place_of_form[np.bincount(form_of) > 1] = -1
    return np.where(places >= 0, places, place_of_form[form_of[to_numpy(encoded.indices)]])


def respell_docnos(ours: pa.Array, theirs: pa.Array) -> pa.Array:
    """Our docnos as they spell them, where neither side is a whole collection.

    Their `007` may be another document than our `7`, which they merely do not list. So zeros are set aside
    only if docnos are numbers, and just one side pads them, all to one width. The same array comes back if
    none changes.
    """
    if as_words(ours) is ours and as_words(theirs) is theirs:
        if not all(pc.all(pc.ascii_is_decimal(side[:100])).as_py() for side in (ours, theirs)):
            return ours
        padded = [side for side in (ours, theirs) if _padded_sizes(side).any()]
        if len(padded) != 1 or _padded_sizes(padded[0]).max() > np.diff(string_parts(padded[0])[1]).min():
            return ours
    distinct = pc.unique(theirs)
    places = match_docnos(ours, distinct)
    rows = np.where(places >= 0, len(ours) + places, np.arange(len(ours)))
    respelled = take(pa.concat_arrays([ours, distinct]), rows)
    return ours if respelled.equals(ours) else respelled


def number_ids(ids: Sequence[str], numbers: dict[str, int]) -> Longs:
    """Each id's number. New ones join `numbers` in the order in which they appear."""
    return np.array([numbers.setdefault(one, len(numbers)) for one in ids], np.int64)


def repeated(ids: Sequence[str], offsets: Longs) -> pa.Array:
    """Each group's id, once for each of its rows."""
    return take(strings(ids), np.repeat(np.arange(len(ids)), np.diff(offsets)))


def natural_order(text: str) -> tuple[str, str]:
    """A sort key that puts `T2` before `T10`."""
    return re.sub(r"[0-9]+", lambda number: number[0].zfill(20), text), text


def in_order(ids: Iterable[str]) -> list[str]:
    return sorted(ids, key=natural_order)
