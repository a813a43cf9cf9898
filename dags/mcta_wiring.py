"""What the DAGs share: the steps' interpreter, connections, the notifier and the form.

Of mcta this imports only the settings, so Airflow's environment needs none of the steps' libraries.
"""

import logging
import os
import pkgutil
import re
import subprocess
import sys
import textwrap
from typing import Any

from airflow.sdk import Connection, Param
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

from mcta_tasks.errors import MctaError
from mcta_tasks.settings import load_settings
from mcta_tasks.settings.airflow import S3_VARIABLES, database_url, s3_options

SETTINGS = load_settings()
PYTHON = [SETTINGS.airflow.python or sys.executable, "-P"]
# As `python -m`, but the imports, which make many objects and little garbage, are not stopped to collect it.
RUN_MODULE = """
import gc, runpy, sys
gc.set_threshold(100_000)
runpy.run_module(sys.argv.pop(1), run_name="__main__", alter_sys=True)
"""
LONGEST_FIELD = 2000
# What the messages call the form's fields, since they are written for the command line.
FIELDS = {
    "Give LOGS": "Fill in Logs",
    "Add --reason TEXT": "Fill in Reason",
    "--as-of": "As of in the form",
    "--tracks": "Tracks in the form",
    "--days": "Later days in the form",
    "--ablate": "Ablation",
}


def run_module(module: str, *arguments: str, **variables: str) -> tuple[int, list[str]]:
    """Its exit code and lines of output. A process of its own may start workers, which a task may not."""
    command, lines = [*PYTHON, "-c", RUN_MODULE, module, *arguments], []
    with subprocess.Popen(
        command, env=_environment() | variables, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as process:
        for line in process.stdout or ():
            print(line, end="")
            lines.append(line)
    return process.returncode, lines


def _environment() -> dict[str, str]:
    """Secrets travel here, and never in arguments. The steps need none of Airflow's own."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("AIRFLOW")}
    try:
        if name := SETTINGS.airflow.database_connection:
            environment.pop("MCTA_SERVING__URL", None)
            environment["MCTA_SERVING_URL"] = database_url(_connection(name))
        if name := SETTINGS.airflow.s3_connection:
            options = s3_options(_connection(name))
            if "aws_access_key_id" in options:  # a token belongs to the keys that it came with
                environment.pop("AWS_SESSION_TOKEN", None)
            environment |= {S3_VARIABLES[option]: value for option, value in options.items()}
    except MctaError as error:
        raise AirflowFailException(str(error)) from None
    return environment


def _connection(name: str) -> Connection:
    try:
        return Connection.get(name)
    except AirflowNotFoundException:
        raise AirflowFailException(
            f"Airflow has no connection {name!r}. Add it, or check the name."
        ) from None


def notify(context: Any, message: str) -> None:
    """The message is a value for the notifier's templates, and never a template itself."""
    if path := SETTINGS.airflow.notifier:
        notifier = pkgutil.resolve_name(path)(**SETTINGS.airflow.notifier_arguments)
        heading = f"{context['dag'].dag_id}, run {context['run_id']}"
        notifier({**context, "mcta_message": f"{heading}: {message}"})


def failure_notice(context: Any) -> None:
    cause = context.get("exception") or "It was killed, or its machine went away. Clear it to try again."
    notify(context, f"the task {context['ti'].task_id} failed. {cause}")


def log_last(context: Any) -> None:
    """Airflow logs a traceback and then folds away what follows, so the message is said again after both."""
    if error := context.get("exception"):
        log = logging.getLogger("airflow.task")
        log.info("::endgroup::")
        log.error(
            "%s",
            "\n".join(
                textwrap.fill(line, 90, break_on_hyphens=False, break_long_words=False)
                for line in str(error).splitlines()
            ),
        )


def in_the_forms_words(message: str) -> str:
    return re.sub(rf"(?<!\S)({'|'.join(FIELDS)})(?=[\s.,]|$)", lambda option: FIELDS[option[1]], message)


def text_field(title: str, description: str, **schema: Any) -> Param:
    return Param(
        None, type=["null", "string"], title=title, description=description, maxLength=LONGEST_FIELD, **schema
    )


def log_fields() -> dict[str, Param]:
    return {
        "logs": text_field("Logs", "A file, a folder or s3://bucket/prefix. Empty: the setting logs.path."),
        "tracks": text_field("Tracks", "Titles, artists and labels. Empty: the setting logs.tracks."),
    }


def filled_in(context: Any) -> dict[str, Any]:
    """The form, with no spaces or stray commas round its texts. An empty one is None."""
    return {
        name: value.strip(", \t\r\n") or None if isinstance(value, str) else value
        for name, value in context["params"].items()
    }
