"""Record what a release stores, for `test_upgrade.py`. Run it with that release installed:

    python tests/upgrade/record.py tests/upgrade/RELEASE.tar.xz postgresql://…/an_empty_database

The logs are made up. Version 1 is published, 2 current and 3 rolled back; t1 is blocked and u0 forgotten.
"""

import json
import subprocess
import sys
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

SETTINGS = '[logs]\npath = "logs"\ntracks = "tracks.csv"\n[lists]\nlength = 10\n[engine]\nkind = "inline"\n'


def write_logs(folder):
    plays = [
        f"u{user},t{user % 3 * 15 + (user * day + n) % 20},2025-03-0{day}T12:{4 * n:02}:07\n"
        for day in range(1, 9)
        for user in range(24)
        for n in range(6)
    ]
    (folder / "logs").mkdir()
    (folder / "logs" / "plays.csv").write_text("".join(["user_id,track_id,timestamp\n", *plays]))
    tracks = [f"t{n},Title {n},Artist {n // 5}\n" for n in range(50)]
    (folder / "tracks.csv").write_text("".join(["track_id,title,artist\n", *tracks]))
    (folder / "mcta.toml").write_text(SETTINGS)


def use(folder, *sets):
    def mcta(*words):
        return subprocess.check_output([sys.executable, "-m", "mcta_tasks", *words, *sets], cwd=folder)

    mcta("forget", "u0")
    mcta("backfill", "--from", "2025-03-06", "--to", "2025-03-08")
    mcta("rollback")
    mcta("block", "t1")
    asked = [
        "versions",
        "recommend u3",
        "recommend u3 --as-of 2025-03-06",
        "recommend u0",
        "similar Artist_2",
    ]
    return {
        ask: json.loads(mcta(*(word.replace("_", " ") for word in ask.split()), "--json")) for ask in asked
    }


def anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    archive, url = sys.argv[1:]
    with TemporaryDirectory() as name:
        write_logs(folder := Path(name))
        said = {
            "sqlite": use(folder),
            "postgresql": use(folder, "--set=home=other", f"--set=serving.url={url}"),
        }
        (folder / "said.json").write_text(json.dumps(said))
        dump = subprocess.check_output(["pg_dump", "--no-owner", "--inserts", url], text=True).splitlines(
            True
        )
        # Settings and psql's own commands differ from one release of PostgreSQL to the next.
        (folder / "dump.sql").write_text(
            "".join(line for line in dump if not line.startswith(("SET ", "\\")))
        )
        with tarfile.open(archive, "w:xz") as tar:
            for kept in (".mcta", "logs", "tracks.csv", "mcta.toml", "said.json", "dump.sql"):
                tar.add(folder / kept, kept, filter=anonymous)
