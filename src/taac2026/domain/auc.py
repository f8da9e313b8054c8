"""AUC and average precision."""

import math

import numpy as np

from taac2026.domain.inputs import (
    Floats,
    Labels,
    Values,
    as_labels,
    as_scores,
    as_weights,
)
from taac2026.domain.kernels import in_threads, kernel, sort_in_threads, spans, thread_count
from taac2026.domain.ranking import Sums, average_precision, pair_sums, rank


def binary_auc(labels: Values, scores: Values, *, weights: Values | None = None) -> float:
    """The chance that a positive outscores a negative, a tie counting half. NaN with one class."""
    y = as_labels(labels)
    s = as_scores(scores, len(y))
    if weights is None:
        return _merge_classes(y, s)[0]
    w = as_weights(weights, len(y))
    return auc_of(pair_sums(rank(y, s), w)[:, 0])


def binary_pr_auc(labels: Values, scores: Values, *, weights: Values | None = None) -> float:
    """Average precision, with no interpolation. NaN without positives."""
    return auc_and_pr_auc(labels, scores, weights)[1]


def auc_and_pr_auc(labels: Values, scores: Values, weights: Values | None) -> tuple[float, float]:
    """Both from one sort."""
    y = as_labels(labels)
    s = as_scores(scores, len(y))
    if weights is None:
        return _merge_classes(y, s)
    w, ranking = as_weights(weights, len(y)), rank(y, s)
    return auc_of(pair_sums(ranking, w)[:, 0]), float(average_precision(ranking, w, np.empty(0)))


def auc_of(sums: Sums) -> float:
    pairs, positives, negatives = sums.tolist()
    return min(pairs / (positives * negatives), 1.0) if positives * negatives else math.nan


def _merge_classes(labels: Labels, scores: Floats) -> tuple[float, float]:
    """Unweighted rows need no identity, so each class's bare scores are sorted, then merged."""
    rows = len(labels)
    shares = spans(rows, thread_count(rows))
    counts = [int(np.count_nonzero(labels[share])) for share in shares]
    total = sum(counts)
    if total in (0, rows):
        return math.nan, 1.0 if total else math.nan
    both = np.empty(rows, scores.dtype)

    def split(i: int) -> None:
        before = sum(counts[:i])
        _split(labels[shares[i]], scores[shares[i]], both, before, total + shares[i].start - before)

    in_threads(split, range(len(shares)), rows)
    positives, negatives = both[:total], both[total:]
    for side in (positives, negatives):
        sort_in_threads(side, thread_count(len(side)))

    def merge(span: slice) -> tuple[int, float]:
        start = np.searchsorted(positives, positives[span.start])
        end = np.searchsorted(positives, positives[span.stop]) if span.stop < total else total
        below = np.searchsorted(negatives, positives[start])
        return _merge(negatives[below:], positives[start:end], int(below), int(total - start))

    parts = in_threads(merge, spans(total, min(total, 8 if rows > 200_000 else 1)), rows)
    twice_pairs, precisions = sum(int(p[0]) for p in parts), math.fsum(p[1] for p in parts)
    return twice_pairs / (2 * total * (rows - total)), precisions / total


@kernel
def _split(labels: Labels, scores: Floats, both: Floats, positive: int, negative: int) -> None:
    for row in range(len(labels)):
        label = np.int64(labels[row])
        both[np.uint64(positive if label else negative)] = scores[row]
        positive += label
        negative += 1 - label


@kernel
def _merge(negatives: Floats, positives: Floats, skipped: int, remaining: int) -> tuple[int, float]:
    """Twice the rightly ordered pairs of these positives, and the sum of their precisions.

    `skipped` negatives lie below both arrays, and `remaining` positives from this one's start up.
    """
    twice_pairs, precisions, start, through = 0, 0.0, 0, 0
    while start < len(positives):
        score, end, below = positives[start], start + 1, through
        while end < len(positives) and positives[end] == score:
            end += 1
        while below < len(negatives) and negatives[below] < score:
            below += 1
        through = below
        while through < len(negatives) and negatives[through] == score:
            through += 1
        hits = remaining - start
        twice_pairs += (end - start) * (2 * skipped + below + through)
        precisions += (end - start) * hits / (hits + len(negatives) - below)
        start = end
    return twice_pairs, precisions
