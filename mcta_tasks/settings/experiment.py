from itertools import accumulate
from typing import Annotated, Any, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from mcta_tasks.settings.section import Section

CONTROL = "control"
MOST_ARMS = 8
Name = Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)]


class Arm(Section):
    share: float = Field(gt=0, lt=1)
    preset: str | None = None
    set: dict[str, Any] = {}


class Experiment(Section):
    """Other settings for a share of the listeners: see [experiments](experiments.md)."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: Name | None = None
    """A hash of this and a listener's id picks their arm."""
    arms: dict[Name, Arm] = Field({}, max_length=MOST_ARMS)
    """By name, each arm's `share`, and what it changes: `set` or `preset`. The rest are `control`."""

    @field_validator("arms")
    @classmethod
    def _leave_a_control(cls, arms: dict[str, Arm]) -> dict[str, Arm]:
        if CONTROL in arms:
            raise ValueError(f"{CONTROL} is the listeners who are in no arm, so give this one another name")
        if round(sum(arm.share for arm in arms.values()), 9) >= 1:
            raise ValueError(f"the shares must add up to less than 1, to leave listeners for {CONTROL}")
        return arms

    @model_validator(mode="after")
    def _named(self) -> Self:
        if self.arms and not self.name:
            raise ValueError("arms need experiment.name")
        return self

    @property
    def shares(self) -> dict[str, float]:
        """Control's first. It is empty if there is no experiment."""
        shares = {name: arm.share for name, arm in self.arms.items()}
        return {CONTROL: 1 - sum(shares.values())} | shares if shares else {}

    def span(self, arm: str) -> tuple[float, float]:
        """Its part of the line from 0 to 1. Control's is last, so the last arm grows at control's cost."""
        edges = [0, *accumulate(arm.share for arm in self.arms.values()), 1]
        place = [*self.arms, CONTROL].index(arm)
        return edges[place], edges[place + 1]

    def continues(self, earlier: Experiment) -> bool:
        """Whether it is that one, or that one with its last arm grown."""
        last, arm = list(earlier.arms.items())[-1]
        share = max(arm.share, self.shares.get(last, 0))
        grown = earlier.arms | {last: arm.model_copy(update={"share": share})}
        return self.name == earlier.name and list(self.arms.items()) == list(grown.items())
