from mcta_tasks.settings.section import Section


class Airflow(Section):
    """The DAGs."""

    schedule: str = "0 3 * * *"
    """When the daily DAG runs, as a cron line in UTC."""
