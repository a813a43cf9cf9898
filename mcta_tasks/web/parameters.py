"""What a request may ask for, and the status that each failure gets."""

from typing import Annotated

from pydantic import AfterValidator, Field

from mcta_tasks.errors import MctaError
from mcta_tasks.ids import clean_id
from mcta_tasks.serving.items import MAX_ITEMS
from mcta_tasks.serving.reading import NotFound

MAX_BODY_BYTES = 256 * 1024
MAX_PLAYED = 100

Name = Annotated[str, Field(max_length=2000, pattern=r"^[^\x00]*$"), AfterValidator(clean_id)]
Count = Annotated[int, Field(ge=1, le=MAX_ITEMS, description="How many, at most.")]


def status_of(error: MctaError) -> int:
    return 404 if isinstance(error, NotFound) else 503
