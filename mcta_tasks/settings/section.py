from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """One table of `mcta.toml`. The text under each field is its line in the settings reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
    )
