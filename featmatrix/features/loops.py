"""Where a topic's terms stand in a document, and how alike two documents are."""

from featmatrix.arrays import Bytes, Floats, Ints, Longs, Out, Singles
from featmatrix.compiled import loop
from featmatrix.loop_parts import U, step

FIELD_GAP = 1 << 32
"""Between the positions of one field and those of the next."""
FAR = FIELD_GAP // 2
"""No two tokens of one field are this far apart."""
NO_WORD, EMPTY_WORD = 0, 1


@loop
def find_hits(
    tokens: Ints,
    cell_offsets: Longs,
    cells_each: int,
    row_offsets: Longs,
    documents: Longs,
    term_offsets: Longs,
    terms: Longs,
    slot_of: Out[Ints],
    hit_offsets: Out[Longs],
    positions: Out[Longs],
    slots: Out[Ints],
) -> int:
    """For each row, the position of each token that its topic has, and that term's place in `terms`."""
    written = 0
    for topic in range(len(row_offsets) - 1):
        for slot in range(term_offsets[topic], term_offsets[topic + 1]):
            slot_of[terms[slot]] = slot
        for row in range(row_offsets[topic], row_offsets[topic + 1]):
            for field in range(cells_each):
                cell = documents[row] * cells_each + field
                shift = field * FIELD_GAP - cell_offsets[cell]
                for i in range(cell_offsets[cell], cell_offsets[cell + 1]):
                    slot = slot_of[U(tokens[U(i)])]
                    positions[U(written)], slots[U(written)] = shift + i, slot
                    written += slot >= 0
            hit_offsets[row + 1] = written
        for slot in range(term_offsets[topic], term_offsets[topic + 1]):
            slot_of[terms[slot]] = -1
    return written


@loop
def shortest_spans(
    offsets: Longs, positions: Longs, slots: Ints, tally: Out[Ints], present: Out[Longs], spans: Out[Longs]
) -> int:
    """Each row's number of distinct terms, and the length of the shortest window that holds them all."""
    for row in range(len(spans)):
        first, last, distinct = offsets[row], offsets[row + 1], 0
        for i in range(first, last):
            distinct += tally[slots[i]] == 0
            tally[slots[i]] = 1
        shortest, held, left = FAR, 0, first
        for i in range(first, last):
            tally[slots[i]] += 1
            held += tally[slots[i]] == 2
            while tally[slots[left]] > 2:
                tally[slots[left]] -= 1
                left += 1
            if held == distinct:
                shortest = min(shortest, positions[i] - positions[left] + 1)
        for i in range(first, last):
            tally[slots[i]] = 0
        present[row], spans[row] = distinct, shortest
    return 0


@loop
def least_distances(
    offsets: Longs,
    positions: Longs,
    slots: Ints,
    partner_offsets: Longs,
    partners: Longs,
    pairs: Longs,
    latest: Out[Longs],
    least: Out[Longs],
    totals: Out[Longs],
    matched: Out[Longs],
) -> int:
    """Each row's sum of the least distances of the pairs that it has, and how many those are.

    Each slot lists the pairs that it is in, with its partner in each.
    """
    for row in range(len(totals)):
        for i in range(offsets[row], offsets[row + 1]):
            for j in range(partner_offsets[slots[i]], partner_offsets[slots[i] + 1]):
                least[pairs[j]] = min(least[pairs[j]], positions[i] - latest[partners[j]])
            latest[slots[i]] = positions[i]
        for i in range(offsets[row], offsets[row + 1]):
            latest[slots[i]] = -FAR
            for j in range(partner_offsets[slots[i]], partner_offsets[slots[i] + 1]):
                if least[pairs[j]] < FAR:
                    totals[row] += least[pairs[j]]
                    matched[row] += 1
                    least[pairs[j]] = FAR
    return 0


@loop
def best_passages(
    offsets: Longs,
    positions: Longs,
    slots: Ints,
    weights: Floats,
    gains: Floats,
    width: int,
    tally: Out[Ints],
    best: Out[Floats],
) -> int:
    """Each row's best window. The n-th occurrence of a term in it adds its weight times `gains[n]`."""
    for row in range(len(best)):
        score, left = 0.0, offsets[row]
        for i in range(offsets[row], offsets[row + 1]):
            while positions[i] - positions[left] >= width:
                tally[slots[left]] -= 1
                score -= weights[slots[left]] * gains[tally[slots[left]]]
                left += 1
            score += weights[slots[i]] * gains[tally[slots[i]]]
            tally[slots[i]] += 1
            best[row] = max(best[row], score)
        for i in range(left, offsets[row + 1]):
            tally[slots[i]] = 0
    return 0


@step
def _follow(trie: Ints, node: int, spelling: Bytes, start: int, end: int) -> int:
    for i in range(start, end):
        if node == NO_WORD:
            break
        node = int(trie[node * 256 + spelling[i]])
    return node


@loop
def join_words(
    codes: Ints,
    offsets: Longs,
    spelling: Bytes,
    spelling_offsets: Longs,
    trie: Ints,
    alone: Out[Ints],
    tokens: Out[Ints],
    token_ends: Out[Longs],
) -> int:
    """Write, for each run of joined words, the node of the trie that its letters lead to."""
    written = 0
    for cell in range(len(token_ends)):
        for i in range(offsets[cell], offsets[cell + 1]):
            word, is_joined = codes[U(i)] >> 1, codes[U(i)] & 1
            if is_joined:
                start, end = spelling_offsets[word], spelling_offsets[word + 1]
                tokens[written - 1] = _follow(trie, int(tokens[written - 1]), spelling, start, end)
            else:
                if alone[U(word)] < 0:
                    alone[word] = _follow(
                        trie, EMPTY_WORD, spelling, spelling_offsets[word], spelling_offsets[word + 1]
                    )
                tokens[U(written)] = alone[U(word)]
                written += 1
        token_ends[cell] = written
    return written


@loop
def project(
    offsets: Longs,
    terms: Ints,
    weights: Singles,
    vectors: Longs,
    row_of: Ints,
    table: Singles,
    width: int,
    by_maximum: bool,
    product: Out[Singles],
) -> int:
    """Sparse vectors times a dense table, which has a row for some of the terms; or the largest such product."""
    for i in range(len(vectors)):
        target = U(i * width)
        for entry in range(offsets[vectors[i]], offsets[vectors[i] + 1]):
            row = row_of[U(terms[U(entry)])]
            if row < 0:
                continue
            weight, source = weights[U(entry)], U(row * width)
            if by_maximum:
                for column in range(width):
                    product[target + U(column)] = max(
                        product[target + U(column)], weight * table[source + U(column)]
                    )
            else:
                for column in range(width):
                    product[target + U(column)] += weight * table[source + U(column)]
    return 0


@loop
def count_together(offsets: Longs, terms: Ints, vectors: Ints, counts: Out[Singles]) -> int:
    """For each term, how many of the chosen vectors hold it."""
    for vector in vectors:
        for entry in range(offsets[vector], offsets[vector + 1]):
            counts[U(terms[U(entry)])] += 1
    return 0
