"""Finding the distinct ones among many rows."""

import numpy as np

from qbm_engine.core.protocol import Array


def distinct_bits(bits: Array) -> tuple[Array, Array]:
    """Group equal rows. Returns the index of one row from each group, and the group of each row."""
    octets = np.zeros((len(bits), -(-bits.shape[1] // 64) * 8), np.uint8)
    octets[:, : -(-bits.shape[1] // 8)] = np.packbits(bits, axis=1)
    return distinct(list(octets.view(">u8").T.astype(np.uint64, order="C")))


def distinct(words: list[Array]) -> tuple[Array, Array]:
    """As `distinct_bits`, for rows that are given as columns of 64-bit words.

    Sorting a hash of each row is ten times as fast as sorting the rows. Rows that share a hash but differ
    in a word are separated afterwards, so a collision costs time and never merges rows.
    """
    digest = words[0]
    for word in words[1:]:
        digest = (digest ^ digest >> 29) * 0x9E3779B97F4A7C15
        digest = (digest ^ digest >> 32) + word
    first, group_of = _groups(digest)
    for word in words[1:]:
        if len(first) < len(group_of) and (word[first][group_of] != word).any():
            first, group_of = _groups(group_of * len(group_of) + _groups(word)[1])
    return first, group_of


def _groups(keys: Array) -> tuple[Array, Array]:
    values, group_of = np.unique(keys, return_inverse=True)
    first = np.empty(len(values), np.intp)
    first[group_of] = np.arange(len(keys))
    return first, group_of
