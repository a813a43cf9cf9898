from collections.abc import Collection
from typing import Any
from urllib.parse import quote, urlencode

from pydantic import Field, SecretStr

from mcta_tasks.errors import MctaError
from mcta_tasks.settings.section import Section

# The options of boto3's client, and the variables that stand for them.
S3_VARIABLES = {
    "aws_access_key_id": "AWS_ACCESS_KEY_ID",
    "aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "aws_session_token": "AWS_SESSION_TOKEN",
    "endpoint_url": "AWS_ENDPOINT_URL_S3",
    "region_name": "AWS_DEFAULT_REGION",
    "verify": "AWS_CA_BUNDLE",
}
# These extras are for Airflow's own hook, and mean nothing to PostgreSQL.
HOOK_EXTRAS = ("cursor", "sqlalchemy_scheme", "sqlalchemy_query", "aws_conn_id")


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
    """An Airflow connection with the S3 keys, and extras such as `endpoint_url`."""
    notifier: str | None = Field(None, pattern=r"^\w+(\.\w+)+$")
    """The import path of an Airflow notifier, which hears of failures and of the gates' warnings."""
    notifier_arguments: dict[str, Any] = {}
    """Its arguments, as in `{text = "{{ mcta_message }}"}`."""
    metadata_url: SecretStr | None = None
    """`postgresql+psycopg://…` for Airflow's tables under `mcta airflow`. By default, an SQLite file."""


def database_url(connection: Any) -> str:
    """Airflow's own `get_uri` packs extras that are not all text into one option, which libpq refuses."""
    extras = {name: value for name, value in _extras(connection).items() if name not in HOOK_EXTRAS}
    options = {name: int(value) if isinstance(value, bool) else value for name, value in extras.items()}
    _refuse_any(connection, [name for name in ("iam", "redshift") if options.pop(name, None)])
    login, password, name = (
        quote(text or "", safe="") for text in (connection.login, connection.password, connection.schema)
    )
    host, port = connection.host or "", connection.port or 5432
    if host.startswith("/") or ":" in host:  # a socket's folder, or IPv6
        host, options = "", options | {"host": host, "port": port}
    return f"postgresql://{login}:{password}@{host}:{port}/{name}?{urlencode(options)}"


def s3_options(connection: Any) -> dict[str, str]:
    """To pass over a role, an address or a proxy would be to reach another S3, or as someone else."""
    extras = _extras(connection)
    extras |= extras.pop("service_config", {}).get("s3", {})
    extras.pop("bucket_name", None)  # every address names its own bucket
    if "proxies" not in extras.get("config_kwargs", {}):
        extras.pop("config_kwargs", None)
    if isinstance(extras.get("verify"), bool):
        extras["verify"] = None if extras["verify"] else "false"
    if connection.login:
        extras |= {"aws_access_key_id": connection.login, "aws_secret_access_key": connection.password}
    _refuse_any(connection, extras.keys() - S3_VARIABLES.keys())
    if connection.host and "endpoint_url" not in extras:
        raise MctaError(f"The connection {connection.conn_id} has a host. Give it as the extra endpoint_url.")
    return {name: str(value) for name, value in extras.items() if value}


def _extras(connection: Any) -> dict[str, Any]:
    """Airflow's form saves the fields that were left empty too."""
    return {name: value for name, value in connection.extra_dejson.items() if value not in (None, "", {}, [])}


def _refuse_any(connection: Any, unsupported: Collection[str]) -> None:
    if unsupported:
        raise MctaError(
            f"The connection {connection.conn_id} has the extra {min(unsupported)}, which is not supported. "
            "Remove it, or use the driver's own configuration instead of a connection."
        )
