"""Every optimizer by name. Each serves continuous and binary problems."""

from typing import TYPE_CHECKING

from fsopt.settings import Registry

if TYPE_CHECKING:
    from fsopt.algorithms.optimizers.base import Optimizer

OPTIMIZERS: "Registry[Optimizer]" = Registry(
    __name__,
    {
        "woa": "woa:WOA",
        "hcwoa": "hcwoa:HCWOA",
    },
)
