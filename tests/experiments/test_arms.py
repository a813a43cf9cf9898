from datetime import date
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcta_tasks.engine.arms import are_in
from mcta_tasks.errors import GateFailed, MctaError
from mcta_tasks.model.sampling import listener_hashes
from mcta_tasks.operations import tasks
from mcta_tasks.operations.explain import explain
from mcta_tasks.operations.publish import run_day
from mcta_tasks.settings import load_settings, settings_of
from mcta_tasks.settings.experiment import Arm, Experiment
from tests.pipeline.service import (
    AS_OF,
    TODAY,
    current,
    demo,
    published,
    served,
    service,
    tamper,
    undisturbed,
)

IDS = pl.Series([f"listener-{n:03}" for n in range(1, 10_001)])
BOLD = {"lists.length": 12, "lists.new_artists": 6}
CASCADE = {"ranker.method": "cascade"}


def trying(name="trial", **arms):
    return {"experiment__name": name, "experiment__arms": arms}


def members(experiment, arm):
    return set(IDS.filter(are_in(experiment, arm, IDS)))


def rows_of(rows, users):
    return [row for row in rows if row[0] in users]


@given(
    st.from_regex(r"[a-z0-9]{1,9}", fullmatch=True), st.lists(st.floats(0.01, 0.24), min_size=1, max_size=3)
)
def test_each_listener_has_one_arm_and_growing_the_last_takes_only_from_control(name, shares):
    def experiment(shares):
        return Experiment(name=name, arms={f"arm{n}": Arm(share=share) for n, share in enumerate(shares)})

    small, grown = experiment(shares), experiment([*shares[:-1], 2 * shares[-1]])
    places = {arm: are_in(small, arm, IDS) for arm in small.shares}
    assert (sum(places.values()) == 1).all()
    assert {arm: inside.mean() for arm, inside in places.items()} == pytest.approx(small.shares, abs=0.025)
    assert all(are_in(grown, arm, IDS)[places[arm]].all() for arm in small.arms)
    assert grown.continues(small) and not small.continues(grown)


def test_an_arm_is_unrelated_to_another_experiments_and_to_the_chunks():
    halves = [are_in(Experiment(name=name, arms={"a": Arm(share=0.5)}), "a", IDS) for name in ("t1", "t2")]
    related = np.corrcoef([*halves, listener_hashes(IDS)]) - np.eye(3)
    assert np.abs(related).max() < 0.04


def test_an_arms_preset_takes_the_place_of_the_services_own():
    Path("mcta.toml").write_text(
        'preset = "paper"\n[embedding]\nsize = 8\n[experiment]\nname = "x"\n'
        '[experiment.arms.a]\nshare = 0.1\npreset = "default"\n'
        '[experiment.arms.b]\nshare = 0.1\nset = { preset = "default", lists.length = 7, "lists.mixes" = 2 }'
    )
    settings = load_settings()
    a, b = map(settings.of_arm, settings.experiment.arms.values())
    assert (a.ranker.method, a.embedding.size, a.lists.length, a.lists.mixes) == ("learned", 8, 50, 6)
    assert (b.ranker.method, b.embedding.size, b.lists.length, b.lists.mixes) == ("learned", 8, 7, 2)


@pytest.mark.parametrize(
    ("name", "arms", "complaint"),
    [
        (None, {"a": {"share": 0.1}}, "need experiment.name"),
        ("x", {"control": {"share": 0.1}}, "another name"),
        ("x", {"a": {"share": 0.7}, "b": {"share": 0.3}}, "less than 1"),
        ("x", {"a": {"share": 0}}, "arms.a.share"),
        ("x", {"a": {"share": 0.1, "set": {"lists.lenght": 5}}}, "arms.a: .*Did you mean lists.length"),
        ("x", {"a": {"share": 0.1, "set": {"lists.length": 0}}}, "arms.a: Bad setting lists.length"),
        ("x", {"a": {"share": 0.1, "set": {"serving.url": "sqlite:///x"}}}, "All arms share serving.url"),
        ("x", {"a": {"share": 0.1, "set": {"lists.drop_unavailable": False}}}, "All arms share"),
        ("x", {"a": {"share": 0.1, "preset": "best"}}, "no preset 'best'"),
    ],
)
def test_a_wrong_arm_is_named(name, arms, complaint):
    with pytest.raises(MctaError, match=complaint):
        settings_of({"experiment.name": name, "experiment.arms": arms})


def test_each_arm_gets_the_lists_of_its_own_settings_and_shared_steps_are_made_once():
    arms = {"bold": {"share": 0.3, "set": BOLD}, "paper": {"share": 0.3, "preset": "paper", "set": CASCADE}}
    settings = published(**trying(**arms, nobody={"share": 1e-9}))
    run_day(settings, AS_OF, TODAY)
    together, steps = served(settings), current(settings).report["steps"]
    assert [step["name"] for step in steps if step["arm"] == "bold"] == ["recommend"]
    assert all(step["reused"] for step in steps if not step["arm"]) and current(settings).listeners == 40

    control = members(settings.experiment, "control")
    assert rows_of(together, control) == rows_of(undisturbed(), control) != []
    papers = rows_of(together, members(settings.experiment, "paper"))
    user, _, _, track, _ = next(row for row in papers if row[1] == "for_you")
    assert "logarithms" in explain(settings, user, track)["track"]["note"]
    for arm, changes in {"bold": BOLD, "paper": {"preset": "paper"} | CASCADE}.items():
        run_day(alone := service(**changes, serving__url=f"sqlite:///{arm}.db"), AS_OF, TODAY)
        users = members(settings.experiment, arm)
        assert rows_of(together, users) == rows_of(served(alone), users) != rows_of(undisturbed(), users)


def test_tasks_make_every_arm_with_the_settings_that_the_run_started_with():
    settings = published(**trying(bold={"share": 0.5, "set": BOLD}))
    started, later = tasks.start(settings, AS_OF, TODAY, {}), service()
    assert tasks.part(later, started["id"], "recommend", range(started["chunks"])) == {"made": True}
    assert len(list(Path(".mcta/store/steps/recommend").glob("*/part-*.json"))) == 3 * started["chunks"]
    tasks.finish(later, started["id"], "recommend")
    assert tasks.publish(later, started["id"])["moved"]
    bold = rows_of(served(later), members(settings.experiment, "bold"))
    assert max(rank for _, name, rank, _, _ in bold if name == "for_you") == 12


def test_only_the_last_arm_may_change_under_a_name_and_only_by_growing():
    def start(as_of=AS_OF, name="trial", **arms):
        return tasks.start(service(**trying(name, **arms)), as_of, TODAY, {})

    a, b = {"share": 0.2}, {"share": 0.2, "set": BOLD}
    run_day(published(**trying(a=a, b=b)), AS_OF, TODAY)
    for arms in ({"a": a | {"share": 0.3}, "b": b}, {"a": a, "b": b | {"share": 0.1}}, {"b": b, "a": a}):
        with pytest.raises(MctaError, match="new name"):
            start(**arms)
    with pytest.raises(MctaError, match="new name"):
        start(a=a, b=a)
    assert start(a=a, b=b | {"share": 0.5}) and start(name="other", a=b)
    assert start(date(2025, 2, 27), a=a, b=b | {"share": 0.1})


def test_a_broken_arm_cannot_hide_in_a_small_share(monkeypatch):
    settings = service(demo(150), **trying(small={"share": 0.2}))
    run_day(service(demo(150)), AS_OF, TODAY)
    before, small = served(settings), members(settings.experiment, "small")

    copied = {}

    def all_alike(lists):
        if not set(lists["user_id"]) <= small:
            return lists
        return lists.with_columns(items=pl.lit(copied.setdefault("items", lists["items"][0])), eligible=1)

    tamper(monkeypatch, "recommend", all_alike)
    with pytest.raises(GateFailed, match="same_list.*In the arm `small`"):
        run_day(settings, AS_OF, TODAY)
    with pytest.raises(GateFailed, match="(?s)last gate.*coverage_fell.*In the arm `small`"):
        run_day(settings, AS_OF, TODAY, {"same_list": "To see the last gate."})
    assert served(settings) == before
