"""A screen as the whole selection."""

from pydantic import Field, field_validator

from fsopt.algorithms.screens import SCREENS
from fsopt.algorithms.selectors.base import Selection, SelectionTask, Selector, best_ranked
from fsopt.errors import choices


class TopK(Selector):
    """The k best features by any screen."""

    k: int = Field(10, ge=1)
    by: str = "anova"

    @field_validator("by")
    @classmethod
    def _names_a_screen(cls, name: str) -> str:
        if name not in SCREENS:
            raise ValueError(f"unknown screen {name!r}. {choices(name, SCREENS)}")
        return name

    def select(self, task: SelectionTask) -> Selection:
        ranking = SCREENS[self.by](keep=self.k).select(task.training, task.rng)
        return Selection(best_ranked(ranking, task))
