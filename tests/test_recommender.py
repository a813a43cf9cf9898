import gc
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from mcta_tasks import Recommender
from mcta_tasks.errors import MctaError
from tests.pipeline.service import AS_OF, QUICK, demo, published

INLINE = QUICK | {"engine.kind": "inline"}
SCRIPT = """
import gc, os, sys, polars as pl
from mcta_tasks import Recommender

before = dict(os.environ), gc.get_threshold(), gc.get_freeze_count()
fitted = Recommender.fit(pl.read_parquet(sys.argv[1]), settings={"engine.kind": sys.argv[2]})
assert len(fitted.recommend("listener-001")) == 10 and len(fitted.explain("listener-001"))
assert len(fitted.evaluate(["default", "als"], days=3))
# Libraries set variables of their own as they are imported.
assert {name: os.environ[name] for name in before[0]} == before[0] and "POLARS_MAX_THREADS" not in os.environ
assert (gc.get_threshold(), gc.get_freeze_count()) == before[1:] and gc.isenabled()
assert all(module and type(module).__name__ != "_Deferred" for module in sys.modules.values())
"""


def test_a_frame_of_either_kind_gives_the_lists_of_the_command_and_touches_no_home(mcta, monkeypatch):
    published()
    expected = json.loads(mcta("recommend", "listener-001", "--list", "discover", "--json").stdout)
    assert Recommender.open(".mcta").recommend(" listener-001", "discover").to_dicts() == expected

    monkeypatch.setenv("MCTA_SERVING_URL", "sqlite:///real.db")
    events = pl.read_parquet(demo())
    for frame in (events.lazy(), events.to_pandas().set_index("timestamp")):
        fitted = Recommender.fit(
            frame, as_of=AS_OF, settings=INLINE | {"home": "real", "store": {"url": "real"}}
        )
        assert fitted.recommend("listener-001", "discover").to_dicts() == expected
    home = fitted.settings.home
    del fitted
    gc.collect()
    assert not home.exists() and not list(Path().glob("real*"))


def test_each_question_is_answered_by_a_frame():
    tracks = pl.read_csv(demo().parent / "tracks.csv")
    fitted = Recommender.fit(demo(), tracks, settings=INLINE)
    top = fitted.recommend("listener-001", n=1).row(0, named=True)
    assert (
        len(fitted.similar(top["artist"].upper(), n=3)["tracks"].explode().struct["title"].drop_nulls()) > 3
    )
    assert fitted.explain("listener-001")["tracks"].min() >= 2
    odds = fitted.explain("listener-001", top["track_id"])["value"].sum()
    assert 1 / (1 + 2.718282**-odds) == pytest.approx(top["score"], abs=1e-4)
    scores = (
        Recommender.open(fitted.settings.home)
        .evaluate(["default", "popular"], days=3)
        .filter(k=10, task="all")
    )
    assert scores.sort("ndcg")["model"].to_list() == ["popular", "default"]


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: Recommender.open("nowhere"), "No lists are published"),
        (lambda: Recommender.fit([1, 2]), "a path, or a Polars or pandas frame"),
        (lambda: Recommender.fit(demo(), as_of="March"), "not a date"),
        (lambda: Recommender.fit(demo(), settings={"lists.lenght": 3}), "Did you mean lists.length"),
        (lambda: Recommender.fit(pl.DataFrame({"who": [1]}), settings=INLINE), "no column was found"),
    ],
)
def test_a_mistake_is_named(call, complaint):
    with pytest.raises(MctaError, match=complaint):
        call()


@pytest.mark.full
@pytest.mark.parametrize("engine", ["processes", "inline"])
def test_a_script_with_no_guard_keeps_its_modules_environment_and_garbage_collector(engine):
    Path("script.py").write_text(SCRIPT)
    done = subprocess.run([sys.executable, "script.py", demo(), engine], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
