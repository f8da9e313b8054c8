"""Rows in order of score, with ties marked, and what one sweep over them yields.

NumPy sorts integers many times faster than it argsorts. So each row becomes one 64-bit word,
[group | leading bits of the score | row | label], and the words are sorted. Neighbours that agree
in those leading bits are then put in order by their whole scores, so nothing is rounded.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from taac2026.domain.ids import Codes
from taac2026.domain.inputs import Floats, Labels, Weights
from taac2026.domain.kernels import in_threads, kernel, sort_in_threads, spans, thread_count
from taac2026.errors import InputError

Ranking = NDArray[np.int64]  # row << FLAG_BITS | flags, by group and then by rising score
Sums = NDArray[np.float64]

POSITIVE, ENDS_TIE, ENDS_GROUP = 1, 2, 4
FLAG_BITS = 3
MAX_ROWS = 2**30
SHORT_RUN = 48  # sorted by insertion
ONE_GROUP: Codes = np.frombuffer(b"", np.int32)  # read-only like all codes, so one kernel serves


def rank(labels: Labels, scores: Floats, codes: Codes = ONE_GROUP, groups: int = 1) -> Ranking:
    rows = len(labels)
    if rows > MAX_ROWS:
        raise InputError(f"At most {MAX_ROWS:,} rows can be ranked, not {rows:,}. Take a sample.")
    width = 8 * scores.itemsize
    row_bits = rows.bit_length() + 1  # with the label
    score_bits = min(width, 63 - row_bits - max(groups - 1, 0).bit_length())
    words = np.empty(rows, np.int64)
    threads = thread_count(rows) if groups == 1 else 1  # groups are shared out by the caller
    bits = scores.view(f"i{scores.itemsize}")

    def pack(span: slice) -> None:
        layout = (span.start, width, score_bits, row_bits)
        _pack(labels[span], bits[span], codes[span], layout, words[span])

    in_threads(pack, spans(rows, threads), threads)
    sort_in_threads(words, threads)

    # A run of words that agree in their leading bits stays with one thread.
    firsts = [words[span.start] >> row_bits << row_bits for span in spans(rows, threads)[1:]]
    pieces = np.split(words, np.searchsorted(words, np.array(firsts, np.int64)))
    layout = (row_bits, row_bits + score_bits, score_bits == width)
    in_threads(lambda piece: _settle(piece, scores, layout), pieces, threads)
    for piece in pieces[:-1]:
        piece[-1:] &= ~ENDS_GROUP
    return words


@kernel
def _pack(
    labels: Labels, bits: NDArray[Any], codes: Codes, layout: tuple[int, ...], words: Ranking
) -> None:
    first_row, width, score_bits, row_bits = layout
    magnitude = np.int64(0x7FFFFFFFFFFFFFFF) >> (64 - width)
    for i in range(len(labels)):
        key = np.int64(bits[i])
        key = -(key & magnitude) if key < 0 else key  # rises with the float, and -0 is 0
        key = (key >> (width - score_bits)) + (1 << (score_bits - 1))
        if len(codes):
            key |= np.int64(codes[i]) << score_bits
        words[i] = key << row_bits | (first_row + i) << 1 | np.int64(labels[i])


def _settle(words: Ranking, scores: Floats, layout: tuple[int, int, bool]) -> None:
    row_mask = (1 << layout[0]) - 1
    while True:
        start, end = _mark(words, scores, layout)
        if start == len(words):
            return
        run = words[start:end]
        run[:] = run[np.argsort(scores[(run & row_mask) >> 1])]
        words = words[start:]


@kernel
def _mark(words: Ranking, scores: Floats, layout: tuple[int, int, bool]) -> tuple[int, int]:
    """Turn sorted words into a ranking. Stops at a long run that is out of order, and names it."""
    row_bits, group_shift, whole_scores = layout
    mask, size, start = (1 << row_bits) - 1, len(words), 0
    while start < size:
        # Most words are settled by their leading bits alone.
        while start < size - 1:
            word = words[np.uint64(start)]
            change = word ^ words[np.uint64(start + 1)]
            if not whole_scores and change <= mask:
                break
            flags = ENDS_TIE * (change > mask) | ENDS_GROUP * (change >> group_shift > 0)
            words[np.uint64(start)] = (word & mask) >> 1 << FLAG_BITS | word & POSITIVE | flags
            start += 1
        end = start + 1
        while end < size and words[end] >> row_bits == words[start] >> row_bits:
            end += 1
        disorder = 0
        for i in range(start + 1, end):
            disorder += scores[(words[i] & mask) >> 1] != scores[(words[start] & mask) >> 1]
        for i in range(start + 1, end if disorder else start):
            word, j = words[i], i
            while j > start and scores[(words[j - 1] & mask) >> 1] > scores[(word & mask) >> 1]:
                if end - start > SHORT_RUN:
                    return start, end
                words[j] = words[j - 1]
                j -= 1
            words[j] = word
        last = end == size or words[end] >> group_shift != words[start] >> group_shift
        for i in range(start, end):
            row, flags = (words[i] & mask) >> 1, words[i] & POSITIVE
            if i == end - 1:
                flags |= ENDS_TIE | ENDS_GROUP * last
            elif disorder and scores[row] != scores[(words[i + 1] & mask) >> 1]:
                flags |= ENDS_TIE
            words[i] = row << FLAG_BITS | flags
        start = end
    return size, size


def pair_sums(ranking: Ranking, weights: Weights, groups: int = 1) -> Sums:
    """The weight of each group's rightly ordered pairs, positives and negatives: [3, groups]."""
    sums = np.zeros((3, groups))
    _pair_sums(ranking, weights, sums)
    return sums


@kernel
def _pair_sums(ranking: Ranking, weights: Weights, sums: Sums) -> None:
    group = 0
    pairs = positives = negatives = tied_positives = tied_negatives = 0.0
    for word in ranking:
        weight = weights[word >> FLAG_BITS] if len(weights) else 1.0
        positive = weight * (word & POSITIVE)
        tied_positives += positive
        tied_negatives += weight - positive
        if word & ENDS_TIE:
            pairs += tied_positives * (negatives + 0.5 * tied_negatives)
            positives += tied_positives
            negatives += tied_negatives
            tied_positives = tied_negatives = 0.0
            if word & ENDS_GROUP:
                sums[0, group], sums[1, group], sums[2, group] = pairs, positives, negatives
                pairs = positives = negatives = 0.0
                group += 1


@kernel
def auc_influence(ranking: Ranking, weights: Weights, sums: Sums, influence: Sums) -> None:
    """Each row's DeLong placement, less the AUC, times its share of its class's weight."""
    pairs, positives, negatives = sums[0], sums[1], sums[2]
    scale = 1 / (positives * negatives)
    auc, start = pairs * scale, 0
    positives_below = negatives_below = tied_positives = tied_negatives = 0.0
    for end in range(len(ranking)):
        word = ranking[end]
        weight = weights[word >> FLAG_BITS] if len(weights) else 1.0
        positive = weight * (word & POSITIVE)
        tied_positives += positive
        tied_negatives += weight - positive
        if word & ENDS_TIE:
            of_positive = negatives_below + 0.5 * tied_negatives - auc * negatives
            of_negative = (1 - auc) * positives - positives_below - 0.5 * tied_positives
            for i in range(start, end + 1):
                row, label = ranking[i] >> FLAG_BITS, ranking[i] & POSITIVE
                weight = weights[row] if len(weights) else 1.0
                influence[row] = weight * scale * (label * of_positive + (1 - label) * of_negative)
            positives_below += tied_positives
            negatives_below += tied_negatives
            tied_positives = tied_negatives = 0.0
            start = end + 1


@kernel
def average_precision(ranking: Ranking, weights: Weights, influence: Sums) -> float:
    """Average precision. Unless `influence` is empty, it receives each row's effect on it."""
    # A row moves the precision at each threshold that it passes: up by (1 - precision) / rows if
    # it is positive, and else down by precision / rows. `rise` and `fall` sum those from the top.
    value = all_positives = all_rise = all_fall = 0.0
    for sweep in range(2 if len(influence) else 1):
        positives = rows = tied_positives = total = rise = fall = 0.0
        top = len(ranking)
        for bottom in range(len(ranking) - 1, -1, -1):
            word = ranking[bottom]
            weight = weights[word >> FLAG_BITS] if len(weights) else 1.0
            tied_positives += weight * (word & POSITIVE)
            rows += weight
            if bottom > 0 and not ranking[bottom - 1] & ENDS_TIE:
                continue
            positives += tied_positives
            per_row = 1 / rows if rows > 0 else 0.0
            precision = min(positives * per_row, 1.0)
            if sweep:
                of_positive = precision - value + all_rise - rise
                for i in range(bottom, top):
                    row, label = ranking[i] >> FLAG_BITS, ranking[i] & POSITIVE
                    effect = label * of_positive + (1 - label) * (fall - all_fall)
                    weight = weights[row] if len(weights) else 1.0
                    influence[row] = weight * effect / all_positives
            total += tied_positives * precision
            rise += tied_positives * per_row * (1 - precision)
            fall += tied_positives * per_row * precision
            tied_positives, top = 0.0, bottom
        if positives == 0:
            return np.nan
        value, all_positives, all_rise, all_fall = total / positives, positives, rise, fall
    return value
