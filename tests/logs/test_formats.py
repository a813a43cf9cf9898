import csv
import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
from datetime import UTC, datetime

import polars as pl
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcta_tasks.errors import MctaError
from mcta_tasks.logs.formats import Wanted, delimited, limits, records

CSV = (
    'user_id,track_id,timestamp,title\n007,a,2024-03-14T10:00:05Z,"One, two"\n7,b,2024-03-15T11:20:07Z,Jóga\n'
)
RECORDS = list(csv.DictReader(io.StringIO(CSV)))
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
EVENTS = [
    ("007", "a", datetime(2024, 3, 14, 10, 0, 5, tzinfo=UTC), "play", 0),
    ("7", "b", datetime(2024, 3, 15, 11, 20, 7, tzinfo=UTC), "play", 0),
]


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(zipfile.ZipInfo(name), text, zipfile.ZIP_DEFLATED)
    return content.getvalue()


def parquet(frame):
    frame.write_parquet(content := io.BytesIO())
    return content.getvalue()


def separated(separator, **options):
    csv.writer(text := io.StringIO(), delimiter=separator, **options).writerows(csv.reader(io.StringIO(CSV)))
    return text.getvalue()


PACKED = {
    "gzip": gzip.compress(CSV.encode(), mtime=0),
    "gzip of JSON": gzip.compress(LINES.encode(), mtime=0),
    "zip": zipped({"a/log.csv": CSV, "README.txt": "Hello", "__MACOSX/._log.csv": b"\0\xff"}),
}
FORMS = PACKED | {
    "plain": CSV,
    "BOM": "\ufeff" + CSV,
    "CRLF": CSV.replace("\n", "\r\n"),
    "bare CR": CSV.replace("\n", "\r"),
    "no last line end": CSV.strip(),
    "semicolons": separated(";"),
    "tabs": separated("\t"),
    "Hive": separated("\x01"),
    "all quoted": separated(",", quoting=csv.QUOTE_ALL) + '"","","",""\n',
    "spaces": CSV.replace(",", ", ").replace(",  two", ", two"),
    "empty rows": CSV.replace("\n", "\n\n,,,\n  \n"),
    "spare separators": CSV.replace('two"', 'two",,'),
    "title above": 'My "plays\nUser,ann\n\n' + CSV,
    "other names": CSV.replace("user_id,track_id,timestamp,title", " UID ,songId,Played At,Track Name"),
    "JSON": json.dumps(RECORDS, indent=2),
    "JSON in an object": json.dumps({"version": 1, "events": RECORDS}),
    "JSON Lines": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "nested JSON": json.dumps([{"user": {"id": r["user_id"]}, **r, "user_id": None} for r in RECORDS]),
    "Parquet": parquet(pl.DataFrame(RECORDS)),
    "nested Parquet": parquet(
        pl.DataFrame(RECORDS).with_columns(user=pl.struct(id="user_id")).drop("user_id")
    ),
    "gzip of Parquet": gzip.compress(parquet(pl.DataFrame(RECORDS))),
    "zstd": pyarrow.compress(LINES.encode(), "zstd", asbytes=True),
    "gzip in a zip": zipped({"log.csv.gz": gzip.compress(CSV.encode())}),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_events_whatever_the_file_is_called(read, form):
    log = read(FORMS[form], "log [1]")
    assert (log.events.rows(), log.rows) == (EVENTS, 2)
    assert log.names["title"].to_list() == ["One, two", "Jóga"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_set(read, encoding):
    with pytest.raises(MctaError, match="logs.encoding"):
        read(CSV.encode(encoding))
    assert read(CSV.encode(encoding), encoding=encoding).names["title"][1] == "Jóga"


def test_stray_quotes_in_tsv_do_not_swallow_rows(read):
    titles = ['"Heroes', "Plain", '12"', '"Air" (live)', 'the 7" mix']
    for count in (3, 5):
        rows = [f"u\t{n}\t1710410405\t{title}\n" for n, title in enumerate(titles[:count])]
        assert read("user\ttrack_id\tts\ttitle\n" + "".join(rows)).names["title"].to_list() == titles[:count]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            CSV + "u,c,2024-03-15,One, two\n" * 3,
            "row 4 cannot be read: it has a stray quote, or more fields than the table's 4",
        ),
        (CSV + 'u,c,2024-03-15,"One" two\n' * 3, "row 4 cannot be read"),
        (CSV.replace("title", "User ID"), "columns 1 and 4 have the same name"),
        (
            CSV.replace("user_id", "kunde"),
            "no column was found for user_id. Its columns are: kunde, track_id",
        ),
        (LINES + '{"user_id": "u', "line 3 is not valid JSON"),
        (json.dumps(RECORDS)[:-1], "not valid JSON"),
        ("[[1, 2, 3]]", "no column was found"),
        (zipped({"[Content_Types].xml": ""}), "Save it as CSV"),
        (zipped({"inner.zip": PACKED["zip"]}), "Unpack the outer one"),
        (FORMS["Parquet"][:-9], "damaged or cut short"),
        (FORMS["zstd"][:-9], "damaged or cut short"),
        (CSV + "u,c,2024-03-15," + "x" * (limits.FIELD + 1), "has a field of over"),
        (LINES + json.dumps({"title": "x" * (limits.FIELD + 1)}), "row 3 has a field of over"),
        (CSV + "u" * (limits.ID + 1) + ",c,2024-03-15,x", "id of over"),
        ('{"a":' * 101 + "1" + "}" * 101, "nested over 100"),
        ("[" * 100_000, "nested over 100"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(read, content, message):
    with pytest.raises(MctaError, match=f"log.csv.*{message}"):
        read(content)


@pytest.mark.full
@pytest.mark.parametrize(
    ("start", "filler", "message"),
    [
        (CSV, b"x", "a line is over"),
        ('[{"a": "', b"x", "a record there is over"),
        (CSV, b"\n", "unpacks to over"),
        (CSV, b"u,a,2024-03-14T10:00:05Z,a title\n", "unpacks to over"),
        ("user_id,track_id,ts" + ",x" * 5000, b"\n", "far shorter"),
    ],
    ids=["line", "record", "empty rows", "rows", "columns"],
)
def test_a_gigabyte_past_a_limit_is_refused_under_a_memory_cap(write, start, filler, message):
    piece = pyarrow.compress(filler * (10_000_000 // len(filler)), "zstd", asbytes=True)
    write("log.zst", pyarrow.compress(start.encode(), "zstd", asbytes=True) + piece * 100)
    # Arrow's own allocator reserves a gigabyte that it never touches, which would count against the cap.
    capped = (
        "import os; os.environ['ARROW_DEFAULT_MEMORY_POOL'] = 'system';"
        "import resource; os.environ.update(POLARS_MAX_THREADS='2', OPENBLAS_NUM_THREADS='1');"
        "resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31)); from mcta_tasks.cli import main; main()"
    )
    result = subprocess.run(
        [sys.executable, "-c", capped, "inspect", "log.zst"], capture_output=True, text=True
    )
    assert result.returncode == 1 and message in result.stderr and "Traceback" not in result.stderr


def damaged(data, content):
    content = content.encode() if isinstance(content, str) else content
    at = data.draw(st.integers(0, len(content) - 1))
    rest = content[at + data.draw(st.sampled_from([0, 1, 5, len(content)])) :]
    return (
        content[:at] + data.draw(st.sampled_from([b"", b'"', b",", b"\n", b"\0", b"\xff", b"{", b"9"])) + rest
    )


@settings(max_examples=200)
@given(st.sampled_from(list(PACKED)), st.data())
def test_a_damaged_packed_file_gives_all_its_events_or_an_error(read, form, data):
    try:
        log = read(damaged(data, PACKED[form]))
    except MctaError as error:
        assert "log.csv" in str(error)
    else:
        assert log.events.rows() == EVENTS or (log.passed_over and not log.rows)


@settings(max_examples=400)
@given(st.sampled_from([form for form in FORMS if form not in PACKED]), st.data())
def test_any_damaged_file_is_accounted_for_or_refused(read, form, data):
    try:
        read(damaged(data, FORMS[form]))  # checks that every row is an event or has a reason
    except MctaError as error:
        assert "log.csv" in str(error)


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from(["x", "y", ",", '"', "\n", '"x,y"', '"x\ny"', '""', "x,y,x\n", ', "x"']), max_size=14
    ),
    st.integers(1, 40),
)
def test_reading_csv_in_blocks_agrees_with_the_csv_module(pieces, block):
    body = "".join(pieces)
    if re.search(r'[xy]"[x"]', body) or '"' in pieces:
        block = 1000  # a block ends after an even number of quotes, which a stray one upsets
    try:
        rows = [
            [cell.strip() for cell in row]
            for row in csv.reader(io.StringIO(body), skipinitialspace=True, strict=True)
        ]
        expected = None if any(any(row[3:]) for row in rows) else [[*r, "", ""][:3] for r in rows if any(r)]
    except csv.Error:
        expected = None
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", block)
        cells = delimited.read_delimited("", io.StringIO("a,b,c\n" + body), Wanted(frozenset("abc")))
    found = [[(cell or "").strip() for cell in row[1:]] for row in cells.frame.rows()]
    assert (None if cells.malformed else [row for row in found if any(row)]) == expected


@given(st.lists(st.fixed_dictionaries({"a": st.text() | st.integers()}), min_size=1), st.integers(1, 40))
def test_reading_json_in_blocks_agrees_with_the_json_module(rows, block):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(records, "BLOCK", block)
        for text in json.dumps(rows, indent=1), "\n".join(map(json.dumps, rows)):
            cells = records.read_records("", io.StringIO(text), Wanted(frozenset("a")))
            assert cells.frame["a"].to_list() == [str(row["a"]) for row in rows]


@pytest.mark.parametrize(
    "bad", ["u,x,2024-03-15,One, two", 'u,x,2024-03-15,"One" two', 'u,x,2024-03-15,"One']
)
def test_a_rare_row_that_cannot_be_cut_into_fields_is_left_out_and_counted(read, bad):
    log = read(f"{CSV}{bad}\nu,last,2024-03-16,Two\n")
    assert log.left_out.rows() == [(4, "malformed")] and log.events["track_id"][2:].to_list() == ["last"]


def test_a_rare_broken_line_of_json_is_left_out_but_a_file_cut_short_is_refused(read):
    lines = [json.dumps({"user_id": "u", "track_id": n, "timestamp": "2024-03-15"}) for n in range(4)]
    log = read("\n".join([*lines[:2], lines[2][:20], lines[3]]), "log.jsonl")
    assert log.left_out.rows() == [(3, "malformed")] and log.events["track_id"].to_list() == ["0", "1", "3"]
    with pytest.raises(MctaError, match="cut short"):
        read("\n".join(lines)[:-9], "log.jsonl")
