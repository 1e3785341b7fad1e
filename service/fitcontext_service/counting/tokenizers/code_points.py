"""Text as an array of numbers."""

import numpy as np
from numpy.typing import NDArray


def code_points(text: str) -> NDArray[np.uint32]:
    """Unlike a codec, numpy copies lone surrogates at full speed."""
    return np.array([text]).view(np.uint32)[: len(text)]
