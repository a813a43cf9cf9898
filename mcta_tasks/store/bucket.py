"""S3 at any endpoint. The address and credentials come from boto3's usual variables and files."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError, NoCredentialsError

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.store.place import File

KEYS_PER_DELETE = 1000
REFUSALS = {"403", "AccessDenied", "InvalidAccessKeyId", "SignatureDoesNotMatch", "NoSuchBucket"}


@cache
def _client(environment: tuple[tuple[str, str], ...], given: tuple[tuple[str, str], ...]) -> Any:
    """A client reads boto3's variables only once, so there is one for each set of them."""
    config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32)
    return boto3.session.Session().client("s3", config=config, **dict(given))


class Bucket:
    def __init__(self, url: str, **client_options: str) -> None:
        self.options = tuple(client_options.items())
        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self.prefix = prefix.strip("/")

    def url(self, name: str) -> str:
        return f"s3://{self.bucket}/{self._key(name)}"

    def itself(self) -> File | None:
        if self.prefix:
            with suppress(FileNotFoundError), self._s3() as s3:
                head = s3.head_object(Bucket=self.bucket, Key=self.prefix)
                name, modified = self.prefix.rpartition("/")[2], head["LastModified"].timestamp()
                return File(name, self.url(""), head["ContentLength"], head["ETag"], modified)
        return None

    def files(self, under: str = "") -> list[File]:
        folder = f"{self._key(under)}/".lstrip("/")
        with self._s3() as s3:
            pages = s3.get_paginator("list_objects_v2").paginate(Bucket=self.bucket, Prefix=folder)
            objects = [item for page in pages for item in page.get("Contents", [])]
        return sorted(
            File(
                item["Key"].removeprefix(f"{self.prefix}/"),
                f"s3://{self.bucket}/{item['Key']}",
                item["Size"],
                item["ETag"],
                item["LastModified"].timestamp(),
            )
            for item in objects
            if not item["Key"].endswith("/")  # consoles make these to show an empty folder
        )

    def read(self, name: str) -> bytes:
        with self._s3() as s3:
            return s3.get_object(Bucket=self.bucket, Key=self._key(name))["Body"].read()

    view = read

    def download(self, path: Path) -> None:
        with self._s3() as s3, path.open("wb") as copy:  # `download_file` costs a request and threads more
            shutil.copyfileobj(s3.get_object(Bucket=self.bucket, Key=self.prefix)["Body"], copy)

    def write(self, name: str, data: bytes | memoryview) -> None:
        with self._s3() as s3:
            s3.put_object(Bucket=self.bucket, Key=self._key(name), Body=io.BytesIO(data))

    def create(self, name: str, data: bytes) -> bool:
        with suppress(FileExistsError), self._s3() as s3:
            s3.put_object(Bucket=self.bucket, Key=self._key(name), Body=data, IfNoneMatch="*")
            return True
        return False

    def delete(self, names: Iterable[str]) -> None:
        keys = [{"Key": self._key(name)} for name in names]
        for start in range(0, len(keys), KEYS_PER_DELETE):
            batch = {"Objects": keys[start : start + KEYS_PER_DELETE], "Quiet": True}
            with self._s3() as s3:
                # The call succeeds even when some of its keys fail.
                if failed := s3.delete_objects(Bucket=self.bucket, Delete=batch).get("Errors"):
                    raise MctaError(f"Cannot delete from {self.url('')}: {failed[0]['Code']}.")

    def _key(self, name: str) -> str:
        return f"{self.prefix}/{name}".strip("/")

    @contextmanager
    def _s3(self) -> Iterator[Any]:
        where = self.url("")
        try:
            yield _client(tuple((n, os.environ[n]) for n in os.environ if n.startswith("AWS_")), self.options)
        except ClientError as error:
            code = error.response["Error"].get("Code")
            if code in ("404", "NoSuchKey"):
                raise FileNotFoundError(where) from None
            if code == "PreconditionFailed":
                raise FileExistsError(where) from None
            if code in REFUSALS:
                raise MctaError(f"S3 refused {where}: {code}. Check the bucket and credentials.") from None
            raise Unavailable(f"S3 failed at {where}: {code}.") from None
        except NoCredentialsError:
            raise MctaError(f"No credentials for {where}. Set AWS_ACCESS_KEY_ID or AWS_PROFILE.") from None
        except BotoCoreError as error:
            raise Unavailable(f"Cannot reach {where}: {type(error).__name__}.") from None
