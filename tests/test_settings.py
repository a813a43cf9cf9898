from pathlib import Path

import pytest

from mcta_tasks.errors import MctaError
from mcta_tasks.settings import load_settings


def test_later_sources_win(monkeypatch):
    Path("mcta.toml").write_text('preset = "paper"\n[embedding]\nwindow = 7\nrate = 0.2\nseed = 2\n')
    monkeypatch.setenv("MCTA_EMBEDDING_RATE", "0.3")
    monkeypatch.setenv("MCTA_EMBEDDING__MIN_COUNT", "9")
    monkeypatch.setenv("MCTA_EMBEDDING_SEED", "3")
    found = load_settings(["embedding.seed=4"]).embedding
    assert (found.size, found.window, found.rate, found.min_count, found.seed) == (110, 7, 0.3, 9, 4)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("cluster.treshold=0.9", "Did you mean cluster.threshold"),
        ("cluster.threshold=2", "cluster.threshold: Input should be less than 1"),
        ("cluster.threshold", "has no value"),
        ("preset=best", "no preset 'best'"),
    ],
)
def test_a_wrong_setting_is_named(assignment, message):
    with pytest.raises(MctaError, match=message):
        load_settings([assignment])


def test_a_misspelt_variable_is_an_error(monkeypatch):
    monkeypatch.setenv("MCTA_SERVING_ULR", "x")
    with pytest.raises(MctaError, match="Did you mean serving.url"):
        load_settings()


def test_the_database_password_is_not_shown():
    assert "hunter2" not in repr(load_settings(["serving.url=postgresql://app:hunter2@127.0.0.1/db"]))
