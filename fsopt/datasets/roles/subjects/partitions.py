"""Rows sorted into groups, held as one code for each row."""

from collections.abc import Hashable, Iterable

import numpy as np

Pairs = tuple[np.ndarray, np.ndarray]
"""Rows, and the row that each is paired with."""


def codes_of(keys: Iterable[Hashable]) -> np.ndarray:
    """Codes from 0, in order of first appearance."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys], dtype=np.int64)


def renumbered(codes: np.ndarray) -> np.ndarray:
    """`codes_of` for an array of numbers."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def first_rows(codes: np.ndarray) -> np.ndarray:
    return np.sort(np.unique(codes, return_index=True)[1])


def count(codes: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def pairs_within(codes: np.ndarray) -> Pairs:
    """Each row with the next row of its group."""
    order = np.argsort(codes, kind="stable")
    same = codes[order[:-1]] == codes[order[1:]]
    return order[:-1][same], order[1:][same]


def random_pairs_within(codes: np.ndarray) -> Pairs:
    """Like `pairs_within`, in a random order: in a sorted file, neighbours are always alike."""
    order = np.random.default_rng(0).permutation(len(codes))
    first, second = pairs_within(codes[order])
    return order[first], order[second]


def joined(codes: np.ndarray, pairs: Pairs) -> np.ndarray:
    """The groups that remain when those of each pair's rows become one."""
    if not len(pairs[0]):
        return renumbered(codes)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    size = int(codes.max()) + 1
    links = coo_array((np.ones(len(pairs[0])), (codes[pairs[0]], codes[pairs[1]])), (size, size))
    return renumbered(connected_components(links, directed=False)[1][codes])


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Rows share a group if they do in either."""
    if count(first) == len(first):
        return renumbered(second)
    return joined(first, pairs_within(second))
