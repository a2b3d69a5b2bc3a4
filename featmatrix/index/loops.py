"""Writing and reading a segment's tokens and postings."""

from featmatrix.arrays import Bytes, Floats, Ints, Longs, Out, Shorts
from featmatrix.compiled import loop
from featmatrix.loop_parts import U, step

WIDE_CODE = 0xFFFF
"""Stands for a code that needs more than two bytes, and is the next one in the list of wide codes."""
LARGE_COUNT = 0xFF
"""Stands for a count that needs more than a byte, and is in the sorted list of large counts."""
COUNT_BITS = 26
FIELD_SHIFT, DOCUMENT_SHIFT = 32, 40
"""A key is a token's document, field and position in one number. Fields lie too far apart for any window."""


@step
def _first_at_least(values: Longs, wanted: int) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low


@loop
def pack(
    codes: Out[Ints],
    offsets: Ints,
    word_terms: Ints,
    narrow: Out[Shorts],
    wide: Out[Ints],
    wide_offsets: Out[Ints],
    lengths: Out[Ints],
) -> int:
    """Store the codes in two bytes each, count each cell's terms, and turn `codes` into terms."""
    wide_count = 0
    for cell in range(len(lengths)):
        length = 0
        for i in range(offsets[cell], offsets[cell + 1]):
            code = codes[U(i)]
            narrow[U(i)] = min(code, WIDE_CODE)
            wide[U(wide_count)] = code
            wide_count += code >= WIDE_CODE
            term = word_terms[U(code >> 1)]
            codes[U(i)] = term
            length += term != 0
        lengths[cell], wide_offsets[cell + 1] = length, wide_count
    return wide_count


@loop
def unpack(
    narrow: Shorts,
    wide: Ints,
    offsets: Ints,
    wide_offsets: Ints,
    cells: Longs,
    table: Ints,
    tokens: Out[Ints],
) -> int:
    """Write `table[code]` for each token of the cells. Cell -1 is empty."""
    written = 0
    for cell in cells:
        if cell < 0:
            continue
        next_wide = int(wide_offsets[cell]) if len(wide_offsets) else 0
        for i in range(offsets[cell], offsets[cell + 1]):
            code, wide_code = int(narrow[U(i)]), int(wide[U(next_wide)])
            is_wide = code == WIDE_CODE
            next_wide += is_wide
            tokens[U(written)] = table[U(code + is_wide * (wide_code - WIDE_CODE))]
            written += 1
    return written


@loop
def count_terms(
    tokens: Ints,
    starts: Longs,
    ends: Longs,
    cells_each: int,
    tally: Out[Ints],
    terms: Out[Ints],
    counts: Out[Ints],
    offsets: Out[Longs],
) -> int:
    """Write each document's distinct terms, in order of first use, with their counts."""
    written = 0
    for document in range(len(offsets) - 1):
        tally[0] = 1  # So that the stop words' term is never new.
        for cell in range(document * cells_each, (document + 1) * cells_each):
            for i in range(starts[cell], ends[cell]):
                term = U(tokens[U(i)])
                seen = tally[term]
                tally[term] = seen + 1
                terms[U(written)] = term
                written += seen == 0
        for i in range(offsets[document], written):
            counts[U(i)] = tally[U(terms[U(i)])]
            tally[U(terms[U(i)])] = 0
        offsets[document + 1] = written
    return written


@loop
def total_terms(terms: Ints, counts: Ints, documents: Out[Longs], occurrences: Out[Longs]) -> int:
    for i in range(len(terms)):
        documents[U(terms[i])] += 1
        occurrences[U(terms[i])] += counts[i]
    return 0


@loop
def invert(
    terms: Ints, counts: Ints, offsets: Longs, cursors: Out[Longs], documents: Out[Shorts], small: Out[Bytes]
) -> int:
    """One counting sort, from documents' terms to terms' documents."""
    for document in range(len(offsets) - 1):
        for i in range(offsets[document], offsets[document + 1]):
            term = U(terms[U(i)])
            place = cursors[term]
            cursors[term] = place + 1
            documents[U(place)], small[U(place)] = document, min(counts[U(i)], LARGE_COUNT)
    return 0


@loop
def gather(
    term_ids: Ints,
    sizes: Ints,
    posted: Shorts,
    small: Bytes,
    large: Longs,
    slot_of: Ints,
    base: int,
    cursors: Out[Longs],
    documents: Out[Ints],
    counts: Out[Ints],
) -> int:
    """Append a segment's postings to the lists of the terms that have a slot."""
    start = 0
    for term in range(len(term_ids)):
        slot = slot_of[U(term_ids[term])]
        if slot >= 0:
            shift, has_large = cursors[slot] - start, False
            for i in range(start, start + sizes[term]):
                documents[U(shift + i)], counts[U(shift + i)] = base + posted[U(i)], small[U(i)]
                has_large |= small[U(i)] == LARGE_COUNT
            for i in range(start, start + has_large * sizes[term]):
                if small[i] == LARGE_COUNT:
                    entry = large[_first_at_least(large, (term << 16 | int(posted[i])) << COUNT_BITS)]
                    counts[shift + i] = entry & ((1 << COUNT_BITS) - 1)
            cursors[slot] += sizes[term]
        start += sizes[term]
    return 0


@loop
def select(
    tokens: Ints, offsets: Longs, origins: Longs, slot_of: Ints, slots: Out[Ints], keys: Out[Longs]
) -> int:
    """Write the slot and the key of each token that has a slot. A key is its cell's origin plus its position."""
    written = 0
    for cell in range(len(origins)):
        shift = origins[cell] - offsets[cell]
        for i in range(offsets[cell], offsets[cell + 1]):
            slot = slot_of[U(tokens[U(i)])]
            slots[U(written)], keys[U(written)] = slot, shift + i
            written += slot >= 0
    return written


@loop
def distribute(slots: Ints, keys: Longs, cursors: Out[Longs], grouped: Out[Longs]) -> int:
    for i in range(len(slots)):
        place = cursors[U(slots[i])]
        cursors[U(slots[i])] = place + 1
        grouped[U(place)] = keys[i]
    return 0


@loop
def power_iteration(
    offsets: Longs, sources: Ints, degrees: Longs, damping: float, ranks: Out[Floats], shares: Out[Floats]
) -> int:
    """PageRank, from each page's list of the pages that link to it. Dangling pages link to all."""
    size = len(ranks)
    for iteration in range(1000):
        dangling, change = 0.0, 0.0
        for page in range(size):
            shares[page] = ranks[page] / max(degrees[page], 1)
            dangling += ranks[page] * (degrees[page] == 0)
        for page in range(size):
            received = dangling / size
            for i in range(offsets[page], offsets[page + 1]):
                received += shares[U(sources[U(i)])]
            rank = (1 - damping) / size + damping * received
            change += abs(rank - ranks[page])
            ranks[page] = rank
        if change < 1e-12:
            return iteration
    return 1000
