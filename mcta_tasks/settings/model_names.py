"""What people read for our own models. Their ids stay in `--models` and the JSON, and rivals go by theirs."""

SERVED = "default"
MODEL_NAMES = {SERVED: "Served lists", "mcta": "Cascade alone", "mcta_paper": "Paper preset"}


def name_of(entry: str) -> str:
    """An ablation's entry has its setting after the model's id."""
    model, *setting = entry.split(" ", 1)
    return " ".join([MODEL_NAMES.get(model, model), *setting])
