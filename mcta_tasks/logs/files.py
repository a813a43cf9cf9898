from mcta_tasks.errors import MctaError
from mcta_tasks.settings.logs import Logs
from mcta_tasks.store import File, list_files


def find_logs(settings: Logs) -> tuple[list[File], list[File]]:
    if settings.path is None:
        raise MctaError("No logs were named. Give LOGS, or set logs.path.")
    files = list_files(settings.path)
    logs = [f for f in files if f.name.endswith((".csv", ".parquet")) and not f.name.startswith("tracks")]
    return logs, [f for f in files if f not in logs]
