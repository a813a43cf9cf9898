"""What is scored: a model under some settings. An ablation is the same model with one setting changed."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from mcta_tasks.errors import MctaError
from mcta_tasks.evaluation.rivals import RIVALS
from mcta_tasks.evaluation.rivals.sessions import SESSION_RIVALS
from mcta_tasks.ranking.sources import PARTS
from mcta_tasks.settings import PRESETS, Settings

# The models that the real steps make, as changes to the user's settings.
OURS: dict[str, dict[str, Any]] = {
    "default": {},
    "mcta": {
        name: value for name, value in PRESETS["paper"].items() if name.startswith(("ranker.", "lists."))
    },
    "mcta_paper": PRESETS["paper"] | {"preset": "paper"},
}
MODELS = (*OURS, *RIVALS, *SESSION_RIVALS)
SLOW = ("mcta_paper", "mts")

ABLATIONS: dict[str, list[Any]] = {
    "embedding.size": [10, 30, 50, 70, 90, 110, 130, 150],
    "embedding.method": ["word2vec", "fasttext", "glove"],
    "cluster.threshold": [0.80, 0.82, 0.84, 0.86, 0.88, 0.90],
    "cluster.similarity": ["cosine", "pearson", "mix"],
    "cluster.decay": [0, 0.001, 0.002, 0.003, 0.004, 0.005],
    "ranker.without": [[part] for part in PARTS],
    "lists.artist_cap": [0, 1, 2, 3],
}
CASCADE_SECTIONS = ("embedding.", "cluster.", "merge.")
# These decide who is scored and on what, which has to be the same for every entry.
FIXED = ("evaluation.days", "evaluation.daily", "evaluation.max_listeners", "preset", "home", "store.url")


@dataclass(frozen=True)
class Entry:
    name: str
    model: str
    settings: Settings
    setting: str | None = None
    """For an ablation, the setting that it changes."""
    value: str = ""


def entry_for(model: str, settings: Settings) -> Entry:
    if model not in MODELS:
        raise MctaError(f"There is no model {model!r}. Choose from: {', '.join(MODELS)}.")
    return Entry(model, model, settings.changed(OURS.get(model, {})))


def choose_entries(models: str | None, ablations: Sequence[str], settings: Settings) -> list[Entry]:
    """The named models, then the ablations. Each ablation's unchanged model is scored too."""
    if models is None:
        names = [] if ablations else [model for model in MODELS if model not in SLOW]
    else:
        names = list(MODELS) if models == "all" else [name.strip() for name in models.split(",")]
    texts = [each for text in ablations for each in (ABLATIONS if text == "all" else [text])]
    variants = [variant for text in texts for variant in _variants(text, settings)]
    unchanged = [entry_for(name, settings) for name in (*names, *(variant.model for variant in variants))]
    return list({entry.name: entry for entry in (*unchanged, *variants)}.values())


def _variants(text: str, settings: Settings) -> Iterator[Entry]:
    """`text` is `[MODEL:]SETTING[=A,B,...]`."""
    target, _, listed = text.partition("=")
    model, _, setting = target.rpartition(":")
    values = _values(listed) if listed else ABLATIONS.get(setting)
    if not values:
        raise MctaError(
            f"--ablate {text} has no values. Write {setting}=A,B or choose from: all, {', '.join(ABLATIONS)}."
        )
    if setting in FIXED:
        raise MctaError(f"--ablate cannot vary {setting}. Run one evaluation for each value, with --set.")
    base = entry_for(model or _model_that_uses(setting), settings)
    if base.model in SESSION_RIVALS:
        raise MctaError(f"--ablate {text} would change nothing: {base.model} has no settings.")
    if base.model in RIVALS and not setting.startswith("evaluation."):
        raise MctaError(f"--ablate {text} would change nothing: a rival's settings are in [evaluation].")
    for value in values:
        shown = "+".join(map(str, value)) if isinstance(value, list) else str(value)
        changed = base.settings.changed({setting: value})
        yield Entry(f"{base.name} {setting}={shown}", base.model, changed, setting, shown)


def _values(text: str) -> list[Any]:
    """As in a TOML array, or else bare words."""
    try:
        return tomllib.loads(f"values = [{text}]")["values"]
    except tomllib.TOMLDecodeError:
        return [word.strip() for word in text.split(",")]


def _model_that_uses(setting: str) -> str:
    ours = "mcta" if setting.startswith(CASCADE_SECTIONS) else "default"
    return next((rival for rival in RIVALS if setting.startswith(f"evaluation.{rival}_")), ours)
