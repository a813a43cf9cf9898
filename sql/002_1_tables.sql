-- Format 2: songs, rights, profiles, and one catalogue for all versions.

-- A row of these five holds for the versions from `since` to `until`, so a version writes only what changed.
-- A `song` and a `work` go by the code of one of their recordings.
CREATE TABLE mcta_recordings (
    since BIGINT NOT NULL,
    until BIGINT NOT NULL,
    code BYTEA NOT NULL,
    track_id TEXT NOT NULL,
    title TEXT,
    artist TEXT,
    song BYTEA NOT NULL,
    work BYTEA,
    performer TEXT,
    artist_id TEXT,
    album TEXT,
    isrc TEXT,
    PRIMARY KEY (code, since)
);
CREATE INDEX mcta_recordings_by_id ON mcta_recordings (track_id);
CREATE INDEX mcta_recordings_by_song ON mcta_recordings (song) WHERE song <> code;

CREATE TABLE mcta_near_tracks (
    since BIGINT NOT NULL, until BIGINT NOT NULL, song BYTEA NOT NULL, items BYTEA NOT NULL,
    PRIMARY KEY (song, since)
);

CREATE TABLE mcta_next_tracks (
    since BIGINT NOT NULL, until BIGINT NOT NULL, song BYTEA NOT NULL, items BYTEA NOT NULL,
    PRIMARY KEY (song, since)
);

CREATE TABLE mcta_near_artists (
    since BIGINT NOT NULL, until BIGINT NOT NULL, artist TEXT NOT NULL, rank BIGINT NOT NULL,
    neighbour TEXT NOT NULL, cosine DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (artist, since, rank)
);

CREATE TABLE mcta_best_tracks (
    since BIGINT NOT NULL, until BIGINT NOT NULL, artist TEXT NOT NULL, rank BIGINT NOT NULL, code BYTEA NOT NULL,
    PRIMARY KEY (artist, since, rank)
);

-- If `text` names a song that may not be shown, `otherwise` is said instead.
CREATE TABLE mcta_reasons (
    version BIGINT NOT NULL, code BYTEA NOT NULL, text TEXT NOT NULL, names BYTEA, otherwise TEXT,
    PRIMARY KEY (version, code)
);

-- Like blocks, these hold for every version. A track with no row has no limits and no release date.
CREATE TABLE mcta_rights (
    track_id TEXT PRIMARY KEY, available BOOLEAN NOT NULL, explicit BOOLEAN NOT NULL, territories TEXT,
    release_date DATE
);

-- What the last writer left in a table, as Parquet, so that the next need not read it all.
CREATE TABLE mcta_ledgers (name TEXT PRIMARY KEY, content BYTEA NOT NULL);

-- Null when no experiment runs.
ALTER TABLE mcta_listeners ADD COLUMN arm TEXT;

-- What a mix's id is made of.
ALTER TABLE mcta_tastes RENAME TO mcta_mixes;
ALTER TABLE mcta_mixes ADD COLUMN key BIGINT;
