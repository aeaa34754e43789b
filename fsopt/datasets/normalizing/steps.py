"""The steps of `normalize`."""

from typing import Literal

Step = Literal["log2", "median", "quantile", "batch"]
"""In the order in which they run."""
