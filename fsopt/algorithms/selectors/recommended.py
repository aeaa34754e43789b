"""The method that runs when a spec names none."""

from fsopt.algorithms.selectors.sequential import Forward


class Recommended(Forward):
    """A small, stable panel."""
