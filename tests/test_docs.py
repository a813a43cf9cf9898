import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from datetime import date
from pathlib import Path

import polars as pl
import pytest
from typer.main import get_command

from mcta_tasks.cli import app
from mcta_tasks.demo.logs import write_demo_logs
from mcta_tasks.settings import load_settings

CHECKOUT = Path(__file__).parents[1]
PAGES = [CHECKOUT / "README.md", *sorted((CHECKOUT / "docs").glob("*.md"))]
COMMANDS = get_command(app).commands
LINE = re.compile(rf"^(?:    )?mcta ((?:{'|'.join(COMMANDS)})\b.*)$", re.M)
TEXT = "\n".join(page.read_text() for page in PAGES).replace("\\\n", " ")
SHOWN = [shlex.split(line, comments=True) for line in LINE.findall(TEXT)]
# These run until they are stopped, or need a server or the demo's home. Other tests run them.
ELSEWHERE = re.compile(r"^(serve|airflow|demo|tune)|s3://|\.mcta/demo|shared/data")


def test_the_settings_page_is_what_the_settings_generate():
    written = subprocess.check_output([sys.executable, CHECKOUT / "docs" / "write_settings.py"], text=True)
    assert written == (CHECKOUT / "docs" / "settings.md").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_settings_load(page):
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists()
    for text in re.findall(r"```toml\n(.*?)```", page.read_text(), re.S):
        Path("mcta.toml").write_text(text)
        assert tomllib.loads(text) and load_settings()


def test_the_release_is_the_changelogs_first_and_no_commands_summary_is_cut_short(mcta):
    release = re.search(r"^## (\d.+)", (CHECKOUT / "CHANGELOG.md").read_text(), re.M)[1]
    assert mcta("--version").stdout == f"mcta {release}\n"
    assert "..." not in mcta("--help").stdout.partition("Commands:")[2]


def test_every_command_has_an_example():
    assert all("Example" in command.epilog for command in COMMANDS.values())


@pytest.mark.full
def test_the_commands_in_the_docs_work(mcta):
    write_demo_logs(Path.cwd(), date(2025, 3, 8), listeners=50, days=45)
    environment = os.environ | {"MCTA_ENGINE_KIND": "inline"}
    commands = [words for words in SHOWN if not ELSEWHERE.search(" ".join(words))]
    assert len(commands) > 10
    for words in commands:
        assert mcta(*words, env=environment).stdout, words


@pytest.mark.full
def test_the_python_examples_run():
    write_demo_logs(Path.cwd(), date(2025, 3, 8), listeners=50, days=45)
    examples = [
        text for text in re.findall(r"```python\n(.*?)```", TEXT, re.S) if "import Recommender" in text
    ]
    assert examples
    for text in examples:
        assert b"track_id" in subprocess.check_output([sys.executable, "-c", text])


@pytest.mark.full
def test_each_recipe_is_one_file_and_one_line_and_a_changed_feature_retrains_the_ranker(mcta):
    for folder in ("mcta_tasks", "expectations", "sql"):
        shutil.copytree(CHECKOUT / folder, folder)  # `python -m` takes the copy in the working folder
    write_demo_logs(Path.cwd(), date(2025, 3, 8), listeners=160, days=80)
    recipes = re.findall(r"Write `(\S+)`, and add `(\S+)` to the list.*?```python\n(.*?)```", TEXT, re.S)
    assert len(recipes) == 4
    for name, line, text in recipes:
        Path(name).write_text(text)
        listing = Path(name).with_name("__init__.py")
        listing.write_text(
            re.sub(r'(?m)^( +)"[a-z][a-z_:]+",$', rf"\1{line}\n\g<0>", listing.read_text(), count=1)
        )

    def run_and_count_models():
        mcta("run", "logs", "--tracks", "tracks.csv", "--set=engine.kind=inline")
        return [len(list(Path(".mcta/store/steps", step).iterdir())) for step in ("embed", "train")]

    embeddings, rankers = run_and_count_models()
    assert "label_count" in pl.read_parquet(".mcta/store/steps/train/*/rankers-0.parquet")["model"][0]
    mcta("export", "lists.parquet")
    lists = pl.read_parquet("lists.parquet")
    assert "An old favourite" in lists["reason"]
    assert lists.join(
        pl.read_parquet("logs/2025-03-07.parquet").filter(event="play"), on=["user_id", "track_id"]
    ).is_empty()
    assert "most_played" in mcta("evaluate", "logs", "--models", "most_played", "--days", 2).stdout

    feature = Path(recipes[1][0])
    feature.write_text(feature.read_text().replace("fill_null(0)", "fill_null(1)"))
    assert run_and_count_models() == [embeddings, rankers + 1]
