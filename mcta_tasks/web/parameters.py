"""What a request may ask for, and the status that each failure gets."""

from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mcta_tasks.errors import MctaError
from mcta_tasks.ids import clean_id
from mcta_tasks.serving.choosing import Audience, audience_of
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.reading import NotFound

MAX_BODY_BYTES = 256 * 1024
MAX_PLAYED, MAX_EXCLUDED, MAX_PICKED = 100, 1000, 20

Name = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$"), AfterValidator(clean_id)]
Count = Annotated[int, Field(ge=1, le=MAX_ITEMS, description="How many, at most.")]

Country = Annotated[str, Field(pattern="^[A-Za-z]{2}$")]


class Rights(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    n: Count = 10
    country: Country | None = Field(None, description="Only tracks that may be played there, as in DE.")
    explicit: bool = Field(True, description="False leaves out explicit tracks.")

    @cached_property
    def audience(self) -> Audience:
        return audience_of(self.country, self.explicit)


def status_of(error: MctaError) -> int:
    return 404 if isinstance(error, NotFound) else 503
