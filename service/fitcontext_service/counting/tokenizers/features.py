"""The two table entries that price each character. Fitting and counting share this code.

The *base* entry is the character itself or, for ASCII, its pair with the one before: these are few enough that
training sees them all. The *context* entry is a hash of the last four characters. It corrects the base for common
stems, keywords and indents, and averages zero over text that training never saw.

Any change here means refitting every table.
"""

import numpy as np
from numpy.typing import NDArray

# The characters before a position that its price depends on.
LOOKBACK = 3
# What stands before a text's first character: most training text starts on a new line.
PADDING = "\n" * LOOKBACK
# The most characters that `table_indexes` takes at once. Its arrays then stay in the processor's cache.
CHUNK_CHARACTERS = 1 << 15

# The base table holds the pairs that end in ASCII, then each code point from 128 on at this offset.
CODE_POINT_OFFSET = 128 * 128 - 128
# Its last entry stands for all higher code points, which tokenizers spell byte by byte.
BASE_SIZE = CODE_POINT_OFFSET + 0x20000 + 1
CONTEXT_BITS = 19
CONTEXT_SIZE = 1 << CONTEXT_BITS

# Operands are made once: on short texts, converting a Python integer costs as much as the operation.
_SEVEN = np.array(7, np.uint32)
_OFFSET = np.array(CODE_POINT_OFFSET, np.uint32)
_HASH_SHIFT = np.array(32 - CONTEXT_BITS, np.uint32)
_FIRST_MULTIPLIER = np.array(0x9E3779B1, np.uint32)
_SECOND_MULTIPLIER = np.array(0x85EBCA6B, np.uint32)
# A whole array, as numpy vectorises `minimum` only then.
_LAST_ASCII = np.full(CHUNK_CHARACTERS, 127, np.uint32)


def table_indexes(points: NDArray[np.uint32], *, all_ascii: bool) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The base and context index of each code point after the first LOOKBACK. `all_ascii` only saves work.

    A base index past the table means its last entry.
    """
    shifted = points[1:] << _SEVEN
    pairs = shifted + points[:-1]

    context = pairs[:-2] * _FIRST_MULTIPLIER
    context += pairs[2:]
    context *= _SECOND_MULTIPLIER
    context >>= _HASH_SHIFT
    if all_ascii:
        return pairs[2:], context

    base = np.minimum(points[2:-1], _LAST_ASCII[: len(context)])
    base += shifted[2:]
    # The pair's index is the smaller just when the character is ASCII, so this chooses without a branch.
    np.minimum(base, points[3:] + _OFFSET, out=base)
    return base, context
