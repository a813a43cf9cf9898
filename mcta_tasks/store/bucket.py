"""S3 at any endpoint. The address and credentials come from boto3's usual variables and files."""

import base64
import hashlib
import io
import os
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import (
    BotoCoreError,
    ClientError,
    ConfigParseError,
    NoCredentialsError,
    ParamValidationError,
    PartialCredentialsError,
    ProfileNotFound,
    SSLError,
)

from mcta_tasks.errors import MctaError, Unavailable
from mcta_tasks.store.place import File

KEYS_PER_DELETE = 1000
CONFLICT_TRIES = 5
# Beside a server's own errors, these may pass. Any other refusal would come again.
PASSING = {"InternalError", "SlowDown", "RequestTimeout", "ConditionalRequestConflict", "ExpiredToken"}
MISCONFIGURED = (ParamValidationError, PartialCredentialsError, ProfileNotFound, ConfigParseError, ValueError)


@cache
def _client(environment: tuple[tuple[str, str], ...], given: tuple[tuple[str, str], ...]) -> Any:
    """A client reads boto3's variables only once, so there is one for each set of them."""
    config = Config(retries={"mode": "standard"}, connect_timeout=10, max_pool_connections=32)
    options: dict[str, Any] = dict(given)
    if options.get("verify", os.environ.get("AWS_CA_BUNDLE")) == "false":
        options["verify"] = False
    client = boto3.session.Session().client("s3", config=config, **options)
    client.meta.events.register("before-sign.s3.DeleteObjects", _add_md5)
    client.meta.events.register("needs-retry.s3.PutObject", _pause_after_conflict)
    return client


def _add_md5(request: Any, **_: Any) -> None:
    """Servers from before 2025 ask for it, and boto3 now sends only newer checksums."""
    digest = hashlib.md5(request.body, usedforsecurity=False).digest()
    request.headers["Content-MD5"] = base64.b64encode(digest).decode()


def _pause_after_conflict(response: Any, attempts: int, **_: Any) -> float | None:
    """S3 asks that a conditional write which met another be sent again, and boto3 does not do so."""
    return (
        0.2 * attempts if response and response[0].status_code == 409 and attempts < CONFLICT_TRIES else None
    )


class Bucket:
    def __init__(self, url: str, **client_options: str) -> None:
        self.options = tuple(client_options.items())
        self.bucket, _, prefix = url.removeprefix("s3://").partition("/")
        self.prefix = prefix.strip("/")

    def url(self, name: str) -> str:
        return f"s3://{self.bucket}/{self._key(name)}"

    def itself(self) -> File | None:
        if self.prefix:
            # Whoever may list only under the prefix is told "forbidden" where others are told "not found".
            with suppress(FileNotFoundError), self._s3(missing=("403", "404")) as s3:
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

    def read(self, name: str, part: range | None = None) -> bytes:
        wanted = {"Range": f"bytes={part.start}-{part.stop - 1}"} if part else {}
        with self._s3(missing=("NoSuchKey", "InvalidRange")) as s3:
            return s3.get_object(Bucket=self.bucket, Key=self._key(name), **wanted)["Body"].read()

    def close_to_others(self, ours: Collection[str]) -> None:
        """A bucket's own policy decides that."""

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
                    raise _failure(self.url(""), failed[0]["Code"])

    def _key(self, name: str) -> str:
        return f"{self.prefix}/{name}".strip("/")

    @contextmanager
    def _s3(self, missing: tuple[str, ...] = ("NoSuchKey",)) -> Iterator[Any]:
        where = self.url("")
        try:
            yield _client(tuple((n, os.environ[n]) for n in os.environ if n.startswith("AWS_")), self.options)
        except ClientError as error:
            code = error.response["Error"].get("Code")
            if code in missing:
                raise FileNotFoundError(where) from None
            if code == "PreconditionFailed":
                raise FileExistsError(where) from None
            raise _failure(where, code, error.response["ResponseMetadata"]["HTTPStatusCode"]) from None
        except NoCredentialsError:
            raise MctaError(f"No credentials for {where}. Set AWS_ACCESS_KEY_ID or AWS_PROFILE.") from None
        except MISCONFIGURED as error:
            raise MctaError(f"{where} cannot be opened: {str(error).splitlines()[0]}") from None
        except SSLError:
            raise Unavailable(
                f"Cannot reach {where} over TLS. If its certificate is your own, set AWS_CA_BUNDLE."
            ) from None
        except BotoCoreError as error:
            raise Unavailable(f"Cannot reach {where}: {type(error).__name__}.") from None


def _failure(where: str, code: str, status: int = 400) -> MctaError:
    if code in PASSING or status == 429 or status >= 500:
        return Unavailable(f"S3 failed at {where}: {code}.")
    archived = "It is archived in Glacier: restore it, or copy it to a storage class that can be read."
    advice = archived if code == "InvalidObjectState" else "Check the bucket and credentials."
    return MctaError(f"S3 refused {where}: {code}. {advice}")
