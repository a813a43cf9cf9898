from datetime import date

import polars as pl
import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.evaluation.bench import Results
from mcta_tasks.evaluation.entries import ABLATIONS, MODELS, choose_entries
from mcta_tasks.evaluation.scores import Scores
from mcta_tasks.evaluation.summary import ablations, tasks_of
from mcta_tasks.evaluation.tuning import SPACES
from mcta_tasks.settings import NAMES, Settings


def chosen(models=None, *ablations):
    return {entry.name: entry for entry in choose_entries(models, ablations, Settings())}


def test_slow_models_are_scored_only_when_asked_for():
    assert set(chosen("all")) - set(chosen()) == {"mcta_paper", "mts"}
    assert list(chosen("als, popular,als")) == ["als", "popular"]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("cluster.decay=0,0.01", ["mcta", "mcta cluster.decay=0", "mcta cluster.decay=0.01"]),
        ("default:embedding.method=glove", ["default", "default embedding.method=glove"]),
        ('ranker.without=["history","artists"]', ["default", "default ranker.without=history+artists"]),
        ("evaluation.als_factors=8", ["als", "als evaluation.als_factors=8"]),
    ],
)
def test_an_ablation_is_scored_beside_the_model_that_it_changes(text, names):
    assert list(chosen(None, text)) == names


def test_an_ablation_is_shown_only_on_the_tasks_that_it_took_on():
    def scores(*tasks):
        return Scores(rows := pl.DataFrame({"task": tasks}), rows, [])

    base, variant = (entries := chosen(None, "ranker.trees=5"))
    results = Results([*entries.values()], date.min, {base: scores("all", "next"), variant: scores("all")})
    assert [tasks_of(named) for named in ablations(results).values()] == [["all"]]


def test_an_ablation_changes_one_setting_of_its_model():
    entries = chosen(None, "all")
    assert {entry.setting for entry in entries.values()} == {None, *ABLATIONS}
    variant = entries["mcta embedding.size=10"].settings
    assert (variant.embedding.size, variant.ranker.method) == (10, "cascade")
    assert variant.changed({"embedding.size": Settings().embedding.size}) == entries["mcta"].settings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["asl"], "There is no model 'asl'"),
        ([None, "cluster.treshold=0.8"], "Did you mean cluster.threshold"),
        ([None, "cluster.threshold=0.8,2"], "Bad setting cluster.threshold"),
        ([None, "merge.threshold"], "has no values"),
        ([None, "evaluation.days=7,14"], "cannot vary"),
        ([None, "als:cluster.decay"], "would change nothing"),
    ],
)
def test_a_bad_choice_is_refused_before_any_work(arguments, message):
    with pytest.raises(MctaError, match=message):
        chosen(*arguments)


def test_the_help_names_every_model_and_ablation(mcta):
    text = mcta("evaluate", "--help").stdout
    assert all(name in text for name in (*MODELS, *ABLATIONS))


def test_tuning_searches_only_settings_that_exist():
    assert {name for space in SPACES.values() for name in space} <= set(NAMES)
