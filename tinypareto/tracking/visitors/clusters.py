"""Tracklets into people: single linkage, where nobody is in two places (Yrjänäinen, 2020, chapter 6)."""

import numpy as np
from scipy.sparse import csr_array

from tinypareto.tracking.visitors.detections import Array, Detections
from tinypareto.tracking.visitors.tracklets import Tracklets

MOST_PAIRS = 2_000_000  # held at once; a weak embedder puts nearly all pairs under the threshold
BLOCK = 8_000_000  # distances computed at once


def cluster(found: Detections, tracklets: Tracklets, threshold: float, handover: float) -> Array:
    """Each tracklet's person, from 0. Two cameras may see one person at once for `handover` seconds."""
    count = len(tracklets.means)
    labels, members = list(range(count)), [[index] for index in range(count)]
    rivals = _simultaneous(found, tracklets, handover)
    while True:
        pairs = _nearest(tracklets.means, np.array(labels), rivals, threshold)
        for first, second in zip(*pairs.tolist(), strict=True):
            kept, gone = labels[first], labels[second]
            if kept == gone or gone in rivals[kept]:
                continue
            if len(members[kept]) < len(members[gone]):
                kept, gone = gone, kept
            for member in members[gone]:
                labels[member] = kept
            for rival in rivals[gone]:
                rivals[rival].remove(gone)
                rivals[rival].add(kept)
            members[kept] += members[gone]
            rivals[kept] |= rivals[gone]
            members[gone], rivals[gone] = [], set()
        if pairs.shape[1] < MOST_PAIRS:
            return np.unique(labels, return_inverse=True)[1]


def _simultaneous(found: Detections, tracklets: Tracklets, handover: float) -> list[set[int]]:
    start, end = np.sort([found.time[tracklets.first], found.time[tracklets.last]], axis=0)
    camera, order = found.camera[tracklets.first], np.argsort(start)
    rivals: list[set[int]] = [set() for _ in order]
    stops = start[order].searchsorted(end[order], "right")
    for place, one in enumerate(order.tolist()):
        later = order[place + 1 : stops[place]]
        shared = np.minimum(end[later], end[one]) - start[later]
        for other in later[(camera[later] == camera[one]) | (shared > handover)].tolist():
            rivals[one].add(other)
            rivals[other].add(one)
    return rivals


def _nearest(means: Array, labels: Array, rivals: list[set[int]], limit: float) -> Array:
    """(2, at most MOST_PAIRS): the nearest pairs of tracklets whose clusters may still merge, in order."""
    count = len(means)
    columns = np.array([other for one, others in enumerate(rivals) for other in (one, *others)], int)
    offsets = np.cumsum([0, *(len(others) + 1 for others in rivals)])
    barred = csr_array((np.ones(len(columns), bool), columns, offsets), (count, count))
    distances, pairs, step = np.zeros(0, np.float32), np.zeros((2, 0), np.int32), BLOCK // (count + 1) + 1
    for top in range(0, count, step):
        block = 1 - means[top : top + step] @ means[top:].T
        allowed = ~barred[labels[top : top + step]].toarray().take(labels[top:], axis=1)
        where = np.nonzero(np.triu(allowed & (block < limit), 1))
        distances = np.concatenate([distances, block[where]])
        pairs = np.hstack([pairs, np.array(where, np.int32) + top])
        if len(distances) > 2 * MOST_PAIRS:
            limit = np.partition(distances, MOST_PAIRS - 1)[MOST_PAIRS - 1]
            kept = distances < limit
            kept[np.flatnonzero(distances == limit)[: MOST_PAIRS - kept.sum()]] = True
            distances, pairs = distances[kept], pairs[:, kept]
    return pairs[:, np.argsort(distances, kind="stable")[:MOST_PAIRS]]
