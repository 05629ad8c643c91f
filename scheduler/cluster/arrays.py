"""The array types that plugins see. A row is a node's place in every column."""

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]
"""Row numbers of nodes that exist, in no set order."""
Mask = NDArray[np.bool_]
Amounts = NDArray[np.int64]
Counts = NDArray[np.int32]
Scores = NDArray[np.float64]
