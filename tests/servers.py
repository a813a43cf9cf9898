"""Real PostgreSQL and S3 servers on loopback, started from the programs on PATH when a test asks for one."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
import uuid
from contextlib import contextmanager
from pathlib import Path

import pytest


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(ready, seconds=60):
    """Poll `ready` until it gives something true, and return that. Until the deadline, an error is a no."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := ready():
                return result
            raise TimeoutError(f"still not so after {seconds} s")
        except Exception:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.1)


class Server:
    program: str

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()

    @classmethod
    @contextmanager
    def running(cls):
        if not shutil.which(cls.program):
            pytest.skip(f"{cls.program} is not on PATH")
        with tempfile.TemporaryDirectory(prefix="mcta-server-") as folder:
            server = cls(Path(folder))
            server.start()
            try:
                yield server
            finally:
                server.stop()

    @contextmanager
    def down(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class Postgres(Server):
    program = "pg_ctl"

    def _run(self, program, *arguments):
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses root
        if user:
            shutil.chown(self.folder, user)
        command = [program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, user=user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self):
        if not (self.folder / "data").exists():
            self._run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-sync")
        options = f"-c listen_addresses=127.0.0.1 -p {self.port} -k {self.folder} -c fsync=off"
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", options, "start")

    def stop(self):
        self._run("pg_ctl", "-w", "-m", "fast", "stop")

    def new_database(self):
        import psycopg

        name, server = f"test_{uuid.uuid4().hex}", f"postgresql://postgres@127.0.0.1:{self.port}"
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"{server}/{name}"


class S3(Server):
    program = "minio"

    @property
    def endpoint(self):
        return f"http://127.0.0.1:{self.port}"

    def client(self):
        import boto3

        return boto3.client("s3", endpoint_url=self.endpoint)

    def start(self):
        environment = os.environ | {
            "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
            "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
            **dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off"),
        }
        command = ["minio", "server", "--quiet", "--address", f"127.0.0.1:{self.port}"]
        command += ["--certs-dir", self.folder / "certs", self.folder / "data"]
        self.process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
        wait_until(self.client().list_buckets)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def new_bucket(self):
        name = f"test-{uuid.uuid4().hex}"
        self.client().create_bucket(Bucket=name)
        return f"s3://{name}"


class SecureS3(S3):
    """Behind a certificate that nobody has vouched for."""

    @property
    def endpoint(self):
        return f"https://127.0.0.1:{self.port}"

    @property
    def certificate(self):
        return str(self.folder / "certs" / "public.crt")

    def client(self):
        import boto3

        return boto3.client("s3", endpoint_url=self.endpoint, verify=self.certificate)

    def start(self):
        (self.folder / "certs").mkdir()
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mcta -addext subjectAltName=IP:127.0.0.1"
        files = ["-keyout", self.folder / "certs" / "private.key", "-out", self.certificate]
        subprocess.run([*make.split(), *files], check=True, capture_output=True)
        super().start()


class Pooler(Server):
    """PgBouncer in transaction mode, with one session for all its clients."""

    program = "pgbouncer"

    def start(self):
        pass

    def before(self, postgres):
        user = "nobody" if os.geteuid() == 0 else None
        self.folder.chmod(0o755)
        (self.folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=postgres\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 1\n"
        )
        self.process = subprocess.Popen(["pgbouncer", "--quiet", self.folder / "ini"], user=user)
        wait_until(lambda: not socket.create_connection(("127.0.0.1", self.port)).close())
        return postgres.new_database().replace(str(postgres.port), str(self.port), 1)

    def stop(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(scope="session")
def postgres():
    with Postgres.running() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with S3.running() as server, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", server.endpoint)
        yield server


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.full)])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/serving.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture(params=["folder", pytest.param("s3", marks=pytest.mark.full)])
def place_url(request, tmp_path):
    if request.param == "folder":
        return str(tmp_path / "place")
    return f"{request.getfixturevalue('s3').new_bucket()}/place"
