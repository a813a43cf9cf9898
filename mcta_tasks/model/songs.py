"""Which recordings are one song, and who performs it. A wrong merge is worse than a missed one."""

import polars as pl

CREDIT = r"(?:featuring|feat\.?|ft\.?)"
YEAR = r"(?:19|20)\d\d"
# A tag that leaves the song what it is.
SAME = (
    rf"(?:{YEAR}\W*)?(?:digital(?:ly)? )?re-?master(?:ed)?(?:\W*(?:in )?{YEAR})?(?: version| edition)?"
    r"|(?:(?:radio|single|album|lp|explicit|clean|edited) )+(?:edit|version)"
    r"|edit|edited|explicit|clean|bonus track"
)
SAME_TAGS = rf"(?:{SAME})(?:\s*[,;/-]\s*(?:{SAME}))*"
OTHER_VERSION = (
    r"\b(?:live|(?:re-?)?mix(?:ed)?|rmx|version|edit|demo|acoustic|instrumental|dub|session|unplugged)\b"
)
# Not "50 Ft Queenie", "Live at Ft. Worth" or "Little Feat and friends".
NO_CREDIT = rf"(?i)(?:\d|\b(?:at|in|to|from))\s+ft\b|\s{CREDIT}\s+(?:and|&)\s"
# One artist has many different tracks of these names.
GENERIC = r"^(?:untitled|intro|outro|interlude|skit|prelude|silence|unknown|(?:audio|bonus|hidden)?track\d*)$"
NOBODY = ["variousartists", "various", "va", "unknown", "unknownartist"]
# An ISRC on so many recordings only stands for a missing one.
MOST_WITH_ONE_ISRC = 100
# PostgreSQL indexes no more than 2,700 bytes.
LONGEST_NAME = 600


def comparable(text: pl.Expr) -> pl.Expr:
    """Without case, spacing or punctuation, unless that is all there is. C# is not C, nor 1.1 eleven."""
    return text.map_batches(_comparable, pl.String, is_elementwise=True)  # or each part is worked out twice


def _comparable(text: pl.Series) -> pl.Series:
    folded = text.str.normalize("NFKC").str.to_lowercase()
    marked = folded.str.replace_many({"&": "and", "ß": "ss"}).str.replace_all(r"\b([a-g])#", "$1♯")
    bare = marked.str.replace_all(r"(\d)[\p{P}\s]+(\d)", "$1~$2").str.replace_all(r"[\p{P}\s`´]+", "")
    return bare.zip_with(bare != "", folded)


def without_credit(text: pl.Expr) -> pl.Expr:
    """`Nova feat. X` is `Nova`. What follows the credit, such as a remix's name, stays."""
    bracketed = rf"(?i)\s*[(\[]{CREDIT}\s[^()\[\]]*[)\]]"
    trailing = rf"(?i)(\S),?\s+(?:- )?{CREDIT}\s[^()\[\]]*?(\s*[(\[]|\s+-\s|$)"
    hides_a_version = text.str.contains(
        rf"(?i)\b{CREDIT}\s(?:[^()\[\]-]|\S-|-\S)*{OTHER_VERSION}|[(\[]{CREDIT}\s[^()\[\]]*{OTHER_VERSION}"
    )
    bare = text.str.replace_all(bracketed, "").str.replace(trailing, "$1$2")
    return pl.when(hides_a_version | text.str.contains(NO_CREDIT) | (bare == "")).then(text).otherwise(bare)


def title_keys(titles: pl.Series) -> pl.DataFrame:
    """For each title, the `song`, and the `work` of which its remixes and live recordings are versions."""
    title = pl.col("title")
    song = without_credit(title).str.replace_all(rf"(?i)\s*[(\[](?:{SAME_TAGS})[)\]]", "")
    song = song.str.replace(rf"(?i)\s+[-–—/]\s+(?:{SAME_TAGS})$", "")
    work = song.str.replace_all(r"(?i)[(\[]((?:part|pt)\b[^()\[\]]*)[)\]]", "$1")
    work = work.str.replace_all(r"\s*[(\[][^()\[\]]*[)\]]", "").str.replace(
        rf"(?i)\s+[-–—]\s.*{OTHER_VERSION}.*", ""
    )
    frame = titles.to_frame("title").with_row_index()
    tagged = frame.filter(
        title.str.contains(r"(?i)[(\[]|\s[-–—/]\s|\sf(?:ea)?t")
    )  # few are, and the rest are quick
    tagged = tagged.select("index", song=song, work=work).select(
        "index", *(comparable(pl.col(name)).replace("", None) for name in ("song", "work"))
    )
    plain = frame.select(comparable(title)).to_series()
    keys = frame.join(tagged, on="index", how="left", maintain_order="left")
    return keys.select(song=pl.coalesce("song", plain), work=pl.coalesce("work", "song", plain))


def named_songs(recordings: pl.DataFrame) -> pl.DataFrame:
    return with_songs(with_performers(recordings.with_columns(pl.col("artist").str.head(LONGEST_NAME))))


def one_for_each_song(recordings: pl.DataFrame) -> pl.DataFrame:
    """For each `track`, in order, its recording with the plainest title, and the labels of all."""
    alone = recordings["track"].is_unique()
    several = recordings.filter(~alone).sort(pl.col("title").str.len_chars(), "track_id", nulls_last=True)
    labels = pl.col("labels").explode().drop_nulls().unique(maintain_order=True)
    plainest = several.group_by("track").agg(pl.exclude("labels").first(), labels)
    return pl.concat([recordings.filter(alone), plainest.select(recordings.columns)]).sort("track")


def with_performers(recordings: pl.DataFrame) -> pl.DataFrame:
    """Adds `lead`, the first artist's name in one spelling, and `performer`, which tells namesakes apart."""
    key, given = pl.col("key"), pl.col("artist_id")
    credits = (
        recordings.group_by("artist", "artist_id").len().with_columns(lead=without_credit(pl.col("artist")))
    )
    credits = credits.with_columns(key=comparable(pl.col("lead")))
    credits = credits.filter(~key.is_in(NOBODY) & (key != "") | given.is_not_null() & key.is_null())
    # A name with no id beside it is the artist who has that name, if only one does.
    only_id = pl.when(given.drop_nulls().n_unique() == 1).then(given.drop_nulls().first()).over("key")
    credits = credits.with_columns(who=pl.coalesce("id " + given, "id " + only_id, "name " + key))
    spellings = (
        credits.group_by("who", "lead")
        .agg(pl.sum("len"), key.first())
        .sort(pl.col("lead").is_null(), -pl.col("len").cast(int), "lead", "who")
    )
    names = (
        spellings.group_by("who")
        .agg(pl.first("lead", "key"), pl.sum("len"))
        .sort(-pl.col("len").cast(int), "who")
    )
    number = pl.int_range(1, pl.len() + 1).over("key")
    unique = pl.when(number > 1).then(pl.format("{} ({})", "lead", number)).otherwise("lead")
    named = credits.drop("lead").join(
        names.select("who", "lead", performer=pl.coalesce(unique, "who")), on="who"
    )
    columns = named.select("artist", "artist_id", "lead", "performer")
    return recordings.join(
        columns, on=["artist", "artist_id"], how="left", nulls_equal=True, maintain_order="left"
    )


def with_songs(recordings: pl.DataFrame) -> pl.DataFrame:
    """From title, performer, album and isrc, it adds `song` and `work`, each as the first row that has it."""
    keys, row = title_keys(recordings["title"]), pl.int_range(pl.len(), dtype=pl.Int32)
    album = pl.when(keys["song"].str.contains(GENERIC)).then(comparable(pl.col("album")))
    isrc = pl.when(pl.len().over("isrc") <= MOST_WITH_ONE_ISRC).then("isrc")

    def hashed(*parts: pl.Expr | pl.Series) -> pl.Expr:
        named = pl.col("performer").is_not_null() & pl.col("title").is_not_null()
        return pl.when(named).then(pl.struct("performer", *parts).hash())

    def first_with(key: str, of: pl.Expr) -> pl.Expr:
        return pl.when(pl.col(key).is_null()).then(of).otherwise(of.min().over(key))

    links = recordings.select(
        name=hashed(keys["song"], album), work=hashed(keys["work"]), isrc=isrc, song=row
    )
    while True:
        joined = links.with_columns(song=first_with("name", pl.col("song")))
        joined = joined.with_columns(song=first_with("isrc", pl.col("song")))
        if not links["isrc"].count() or joined["song"].equals(links["song"]):
            return recordings.with_columns(joined.select("song", work=first_with("work", pl.col("song"))))
        links = joined
