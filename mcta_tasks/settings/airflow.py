from typing import Any

from pydantic import Field, SecretStr

from mcta_tasks.errors import MctaError
from mcta_tasks.settings.section import Section

S3_EXTRAS = {
    "endpoint_url": "AWS_ENDPOINT_URL",
    "region_name": "AWS_DEFAULT_REGION",
    "aws_session_token": "AWS_SESSION_TOKEN",
}


class Airflow(Section):
    """The DAGs."""

    schedule: str | None = "0 3 * * *"
    """When the daily DAG runs, as a cron line in UTC. It is scheduled only once `logs.path` is set."""
    wait_minutes: float = Field(360, ge=0, le=1440)
    """How long a scheduled run waits for the logs of the day before."""
    retries: int = Field(4, ge=0, le=20)
    """Further tries of a task after a fault that may pass. The pause starts at 30 seconds and doubles."""
    python: str | None = None
    """The interpreter of the environment that runs the steps. By default, Airflow's own."""
    database_connection: str | None = None
    """An Airflow connection to PostgreSQL, used instead of `serving.url`."""
    s3_connection: str | None = None
    """An Airflow connection with the S3 keys, and `endpoint_url` and `region_name` among its extras."""
    notifier: str | None = Field(None, pattern=r"^\w+(\.\w+)+$")
    """The import path of an Airflow notifier, which hears of failures and of the gates' warnings."""
    notifier_arguments: dict[str, Any] = {}
    """Its arguments, as in `{text = "{{ mcta_message }}"}`."""
    metadata_url: SecretStr | None = None
    """`postgresql+psycopg://…` for Airflow's tables under `mcta airflow`. By default, an SQLite file."""


def s3_variables(connection: Any) -> dict[str, str]:
    """An Airflow connection as the variables that boto3 and Polars read."""
    extras = dict(connection.extra_dejson)
    variables = {name: str(value) for key, name in S3_EXTRAS.items() if (value := extras.pop(key, None))}
    # To pass over a role or a profile would be to reach S3 as someone else.
    if unknown := extras.keys() & {"role_arn", "profile_name", "aws_access_key_id"}:
        raise MctaError(
            f"The connection {connection.conn_id} has the extra {min(unknown)}, which is not supported. "
            "Give keys as its login and password, or use boto3's own configuration instead."
        )
    if connection.login:
        variables |= {
            "AWS_ACCESS_KEY_ID": connection.login,
            "AWS_SECRET_ACCESS_KEY": connection.password or "",
        }
    return variables
