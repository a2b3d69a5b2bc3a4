"""Adding up scores, keeping the best of them, and matching windows."""

from featmatrix.arrays import Bytes, Floats, Ints, Longs, Out
from featmatrix.compiled import loop
from featmatrix.index.loops import DOCUMENT_SHIFT
from featmatrix.loop_parts import U, step

ORDERED, UNORDERED, SAME_DOCUMENT = range(3)
PUSH_BLOCK = 512
STACK_SIZE = 256


@step
def _partition(scores: Floats, ties: Ints, low: int, high: int) -> int:
    """Put the better entries before a median of three and the worse after it, without a branch to mispredict."""
    offset = ((high * 40503 + low * 30011) & 0xFFFF) * (high - low) // 3 >> 16
    first, second, third = (
        low + offset,
        low + offset + (high - low) // 3,
        low + offset + 2 * (high - low) // 3,
    )
    a, b, c = scores[U(first)], scores[U(second)], scores[U(third)]
    chosen, last = U(second if (a < b) == (b < c) else first if (b < a) == (a < c) else third), U(high - 1)
    pivot, pivot_tie = scores[chosen], ties[chosen]
    scores[chosen], ties[chosen] = scores[last], ties[last]
    place = low
    for i in range(low, high - 1):
        score, tie = scores[U(i)], ties[U(i)]
        scores[U(i)], ties[U(i)] = scores[U(place)], ties[U(place)]
        scores[U(place)], ties[U(place)] = score, tie
        place += (score > pivot) | ((score == pivot) & (tie > pivot_tie))
    scores[last], ties[last] = scores[U(place)], ties[U(place)]
    scores[U(place)], ties[U(place)] = pivot, pivot_tie
    return place


@step
def _cut_back(scores: Floats, ties: Ints, start: int, end: int, depth: int) -> int:
    """Move the best entries to the front, the worst of them last: `depth`, or a few more if that is quicker."""
    low, high, least = start, end, start + depth - 1
    while True:
        place = _partition(scores, ties, low, high)
        if least <= place <= least + depth // 3:
            return place + 1
        low, high = (place + 1, high) if place < least else (low, place)


@loop
def sort_best(
    starts: Longs, ends: Longs, depth: int, scores: Out[Floats], ties: Out[Ints], stack: Out[Longs]
) -> int:
    """Sort the best `depth` entries of each group to its front: by score, then by tie, both descending."""
    for group in range(len(starts)):
        wanted, height = starts[group] + depth, 2
        stack[0], stack[1] = starts[group], ends[group]
        while height:
            height -= 2
            low, high = stack[height], stack[height + 1]
            while high - low > 1 and low < wanted:
                place = _partition(scores, ties, low, high)
                if place - low > high - place:  # The larger side waits, which keeps the stack low.
                    stack[height], stack[height + 1], low = low, place, place + 1
                else:
                    stack[height], stack[height + 1], high = place + 1, high, place
                height += 2
    return 0


@step
def _accumulate(
    first: int,
    last: int,
    spans: Longs,
    weights: Floats,
    documents: Ints,
    values: Floats,
    sums: Floats,
    is_touched: Bytes,
    touched: Ints,
) -> int:
    count = 0
    for part in range(first, last):
        weight = weights[part]
        for i in range(spans[2 * part], spans[2 * part + 1]):
            document = U(documents[U(i)])
            sums[document] += weight * values[U(i)]
            touched[U(count)] = document
            count += 1 - is_touched[document]
            is_touched[document] = 1
    return count


@loop
def score_documents(
    part_offsets: Longs,
    spans: Longs,
    weights: Floats,
    documents: Ints,
    values: Floats,
    dense_offsets: Longs,
    dense_starts: Longs,
    dense_weights: Floats,
    dense_values: Floats,
    constants: Floats,
    sums: Out[Floats],
    is_touched: Out[Bytes],
    touched: Out[Ints],
    wanted_offsets: Longs,
    wanted: Longs,
    scores: Out[Floats],
) -> int:
    """Each query's score for each of its wanted documents."""
    for query in range(len(constants)):
        first, last = part_offsets[query], part_offsets[query + 1]
        count = _accumulate(first, last, spans, weights, documents, values, sums, is_touched, touched)
        for row in range(wanted_offsets[query], wanted_offsets[query + 1]):
            score = sums[wanted[row]] + constants[query]
            for column in range(dense_offsets[query], dense_offsets[query + 1]):
                score += dense_weights[column] * dense_values[dense_starts[column] + wanted[row]]
            scores[row] = score
        for i in range(count):
            sums[U(touched[i])], is_touched[U(touched[i])] = 0.0, 0
    return 0


@step
def _accumulate_all(
    first: int,
    last: int,
    spans: Longs,
    weights: Floats,
    documents: Ints,
    values: Floats,
    sums: Floats,
    is_touched: Bytes,
) -> None:
    for part in range(first, last):
        weight = weights[part]
        for i in range(spans[2 * part], spans[2 * part + 1]):
            sums[U(documents[U(i)])] += weight * values[U(i)]
            is_touched[U(documents[U(i)])] = 1


@loop
def keep_best(
    part_offsets: Longs,
    spans: Longs,
    weights: Floats,
    documents: Ints,
    values: Floats,
    dense_offsets: Longs,
    dense_starts: Longs,
    dense_weights: Floats,
    dense_values: Floats,
    constants: Floats,
    sums: Out[Floats],
    is_touched: Out[Bytes],
    touched: Out[Ints],
    ranks: Ints,
    depth: int,
    thresholds: Out[Floats],
    pool_starts: Longs,
    pool_ends: Out[Longs],
    pool_scores: Out[Floats],
    pool_ranks: Out[Ints],
) -> int:
    """Add to each query's pool the matching documents that may be among its `depth` best.

    A pool that reaches twice the depth is cut back to it, and its worst score becomes the threshold.
    """
    for query in range(len(constants)):
        pool, pooled, threshold = pool_starts[query], pool_ends[query], thresholds[query]
        constant, first_dense, last_dense = constants[query], dense_offsets[query], dense_offsets[query + 1]
        first, last, postings = part_offsets[query], part_offsets[query + 1], 0
        for part in range(first, last):
            postings += spans[2 * part + 1] - spans[2 * part]

        # Where many documents match, passes over all of them in order cost less than keeping a list.
        is_crowded, count = 6 * postings > len(sums), 0
        if is_crowded:
            _accumulate_all(first, last, spans, weights, documents, values, sums, is_touched)
            for document in range(len(sums)):
                sums[document] += constant
            for column in range(first_dense, last_dense):
                weight, start = dense_weights[column], U(dense_starts[column])
                for document in range(len(sums)):
                    sums[document] += weight * dense_values[start + U(document)]
            for document in range(len(sums)):
                touched[U(count)] = document
                count += is_touched[document] & (sums[document] >= threshold)
            constant, last_dense = 0.0, first_dense
        else:
            count = _accumulate(first, last, spans, weights, documents, values, sums, is_touched, touched)

        for block in range(0, count, PUSH_BLOCK):
            for i in range(block, min(block + PUSH_BLOCK, count)):
                document = int(touched[U(i)])
                score = sums[U(document)] + constant
                sums[U(document)], is_touched[U(document)] = 0.0, 0
                for column in range(first_dense, last_dense):
                    score += dense_weights[U(column)] * dense_values[U(dense_starts[U(column)] + document)]
                pool_scores[U(pooled)], pool_ranks[U(pooled)] = score, ranks[U(document)]
                pooled += score >= threshold
            if pooled >= pool + 2 * depth:
                pooled = _cut_back(pool_scores, pool_ranks, pool, pooled, depth)
                threshold = pool_scores[pooled - 1]
        for document in range(len(sums) * is_crowded):
            sums[document], is_touched[document] = 0.0, 0
        pool_ends[query], thresholds[query] = pooled, threshold
    return 0


@step
def _seek(keys: Longs, at: int, end: int, wanted: int) -> int:
    """The first place from `at` on whose key is at least `wanted`, or `end`."""
    while at + 8 <= end:
        if keys[U(at + 7)] >= wanted:
            below = 0
            for i in range(7):
                below += keys[U(at + i)] < wanted
            return at + below
        at += 8
        while at + 256 <= end and keys[U(at + 255)] < wanted:
            at += 256
    while at < end and keys[U(at)] < wanted:
        at += 1
    return at


@loop
def match_windows(
    kinds: Longs,
    widths: Longs,
    member_offsets: Longs,
    cursors: Out[Longs],
    limits: Longs,
    steps: Longs,
    begins: Longs,
    ends: Longs,
    match_offsets: Out[Longs],
    match_begins: Out[Longs],
    match_ends: Out[Longs],
) -> int:
    """Each window's matches from left to right, skipping any that overlaps the last.

    A member's occurrences lie from its cursor to its limit in `begins` and `ends`. In an ordered window it
    stands from `steps` to `steps × width` positions past the member before it.
    """
    written = 0
    for window in range(len(kinds)):
        kind, width, first, last = (
            kinds[window],
            widths[window],
            member_offsets[window],
            member_offsets[window + 1],
        )
        lowest, member = 0, first
        while kind == ORDERED:
            before = ends[U(cursors[member - 1])] if member > first else 0
            wanted = before + steps[member] if member > first else lowest
            at = cursors[member] = _seek(begins, cursors[member], limits[member], wanted)
            if at == limits[member]:
                break
            if member > first and begins[U(at)] - before > steps[member] * width:
                # What the member before could not reach, only a later occurrence of it can.
                member -= 1
                nearest = begins[U(at)] - steps[member + 1] * width
                cursors[member] = _seek(ends, cursors[member] + 1, limits[member], nearest)
            elif member + 1 < last:
                member += 1
            else:
                match_begins[written], match_ends[written] = begins[cursors[first]], ends[at]
                written += 1
                lowest, member = ends[at] + 1, first
        while kind != ORDERED:
            begin, end, is_spent = 1 << 62, 0, False
            for member in range(first, last):
                at = cursors[U(member)] = _seek(begins, cursors[U(member)], limits[U(member)], lowest)
                if at == limits[U(member)]:
                    is_spent = True
                    break
                begin, end = min(begin, begins[U(at)]), max(end, ends[U(at)])
            if is_spent:
                break
            earliest = end - width + 1 if kind == UNORDERED else end >> DOCUMENT_SHIFT << DOCUMENT_SHIFT
            if begin >= earliest:
                match_begins[written], match_ends[written] = begin, end
                written += 1
                lowest = end + 1 if kind == UNORDERED else earliest + (1 << DOCUMENT_SHIFT)
            else:
                lowest = earliest
        match_offsets[window + 1] = written
    return written
