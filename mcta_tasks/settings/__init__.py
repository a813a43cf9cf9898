"""Every setting, typed and declared once. Later wins: preset, `mcta.toml`, `MCTA_*`, `--set`."""

import difflib
import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from pathlib import Path
from typing import Any

from pydantic import ValidationError, field_validator

from mcta_tasks.errors import MctaError
from mcta_tasks.settings.airflow import Airflow
from mcta_tasks.settings.evaluation import Evaluation
from mcta_tasks.settings.experiment import Arm, Experiment
from mcta_tasks.settings.logs import Logs
from mcta_tasks.settings.model import Cluster, Embedding, Lists, Merge, Ranker, Score
from mcta_tasks.settings.operations import Engine, Exclude, Gates, Storage
from mcta_tasks.settings.section import Section
from mcta_tasks.settings.serving import Artists, Serving

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "paper": {
        "score.skip": 0,
        "score.screen_accounts": False,
        "embedding.size": 110,
        "embedding.window": 5,
        "embedding.centre": False,
        "embedding.weekly": False,
        "embedding.most_alike": 60,
        "cluster.threshold": 0.86,
        "cluster.decay": 0.003,
        "cluster.seeds": "every",
        "cluster.max_tracks": 20_000,
        "merge.exact": True,
        "ranker.method": "cascade",
        "lists.artist_cap": 0,
        "lists.for_you_artist_cap": 0,
        "lists.new_artists": 0,
        "lists.rest_after": 0,
        "lists.mixes": 0,
    },
}
# The arms share one catalogue, so they cannot differ in what is read or in what may be served.
ARMS_MAY_SET = ("preset", "score", "embedding", "cluster", "merge", "ranker", "lists")
ARMS_SHARE = ("lists.drop_unavailable",)


class Settings(Section):
    home: Path = Path(".mcta")
    """The folder for the store, `serving.db` and Airflow's files."""
    preset: str = "default"
    """`default`, or `paper` for the method as published."""
    logs: Logs = Logs()
    exclude: Exclude = Exclude()
    score: Score = Score()
    embedding: Embedding = Embedding()
    cluster: Cluster = Cluster()
    merge: Merge = Merge()
    artists: Artists = Artists()
    ranker: Ranker = Ranker()
    lists: Lists = Lists()
    experiment: Experiment = Experiment()
    gates: Gates = Gates()
    store: Storage = Storage()
    engine: Engine = Engine()
    serving: Serving = Serving()
    airflow: Airflow = Airflow()
    evaluation: Evaluation = Evaluation()

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().absolute()

    @property
    def store_url(self) -> str:
        return self.store.url or str(self.home / "store")

    @property
    def database_url(self) -> str:
        url = self.serving.url
        return url.get_secret_value() if url else f"sqlite:///{self.home / 'serving.db'}"

    def flat(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: attrgetter(name)(self) for name in names}

    def only(self, names: Iterable[str]) -> Settings:
        """A copy with just these sections and settings. To read any other is an error."""
        kept: dict[str, Any] = {}
        for section, _, name in (name.partition(".") for name in names):
            whole = getattr(self, section)
            others = vars(kept[section]) if section in kept else {}
            kept[section] = _holding(whole, {**others, name: getattr(whole, name)}) if name else whole
        return _holding(self, kept)

    def changed(self, changes: Mapping[str, Any]) -> Settings:
        """A copy with some settings replaced, named as in `{"cluster.threshold": 0.9}`."""
        values = self.model_dump()
        for name, value in changes.items():
            section, _, field = name.partition(".")
            if name not in NAMES:
                close = difflib.get_close_matches(name, NAMES, n=1)
                hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them all."
                raise MctaError(f"There is no setting {name}. {hint}")
            if field:
                values[section][field] = value
            else:
                values[name] = value
        try:
            return Settings.model_validate(values)
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise MctaError(f"Bad setting {'; '.join(problems)}") from None

    def of_arm(self, arm: Arm) -> Settings:
        """Its preset takes the place of ours, so what was changed from ours stays."""
        changes = ({"preset": arm.preset} if arm.preset else {}) | flattened(arm.set)
        names = [name for name in NAMES if name.partition(".")[0] in ARMS_MAY_SET and name not in ARMS_SHARE]
        if shared := sorted(changes.keys() & set(NAMES) - set(names)):
            raise MctaError(f"All arms share {shared[0]}. docs/experiments.md says what one may set.")
        usual = settings_of({"preset": self.preset}).flat(names)
        own = {name: value for name, value in self.flat(names).items() if value != usual[name]}
        return self.changed(settings_of({"preset": self.preset} | own | changes).flat(names))


def _holding[S: Section](section: S, values: dict[str, Any]) -> S:
    part = section.model_copy()
    object.__setattr__(part, "__dict__", values)
    return part


def _names() -> Iterator[str]:
    for name, field in Settings.model_fields.items():
        if isinstance(field.default, Section):
            yield from (f"{name}.{inner}" for inner in type(field.default).model_fields)
        else:
            yield name


NAMES = tuple(_names())


def load_settings(sets: Iterable[str] = (), given: Mapping[str, Any] | None = None) -> Settings:
    """`sets` are `section.name=value` texts; `given` are a command's own options, None where not given."""
    changes = {**_from_file(), **_from_environment(), **dict(map(_assignment, sets))}
    return settings_of(changes | {name: value for name, value in (given or {}).items() if value is not None})


def settings_of(changes: Mapping[str, Any]) -> Settings:
    """A preset with these changes, and nothing from the environment."""
    preset = str(changes.get("preset", "default"))
    if preset not in PRESETS:
        raise MctaError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    settings = Settings().changed({**PRESETS[preset], **changes})
    for name, arm in settings.experiment.arms.items():
        try:
            settings.of_arm(arm)
        except MctaError as error:
            raise MctaError(f"In experiment.arms.{name}: {error}") from None
    return settings


def flattened(document: Mapping[str, Any]) -> dict[str, Any]:
    """Tables, as in `mcta.toml`, turned into names such as `lists.length`."""
    changes: dict[str, Any] = {}
    for name, value in document.items():
        is_section = isinstance(value, Mapping) and "." not in name
        changes |= {f"{name}.{key}": inner for key, inner in value.items()} if is_section else {name: value}
    return changes


def _from_file() -> dict[str, Any]:
    path = Path(os.environ.get("MCTA_CONFIG", "mcta.toml"))
    if "MCTA_CONFIG" not in os.environ and not path.exists():
        return {}
    try:
        return flattened(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except (OSError, ValueError, RecursionError) as error:
        raise MctaError(f"{path} cannot be read as UTF-8 TOML: {error}") from None


def _from_environment() -> dict[str, Any]:
    """`MCTA_CLUSTER_THRESHOLD` and `MCTA_CLUSTER__THRESHOLD` both set `cluster.threshold`."""
    return {
        variable.removeprefix("MCTA_").lower().replace("__", "_").replace("_", ".", 1): _value(text)
        for variable, text in os.environ.items()
        if variable.startswith("MCTA_") and variable != "MCTA_CONFIG" and text
    }


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise MctaError(f"--set {name} has no value. Write it as section.name=value.")
    return name.strip(), _value(value.strip())


def _value(text: str) -> Any:
    """Lists and tables are written as in TOML. Pydantic reads numbers, dates and booleans from text."""
    if text.startswith(("[", "{")):
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return text
    return None if text.lower() == "none" else text
