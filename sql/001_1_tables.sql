-- Format 1, the tables that SQLite and PostgreSQL have in common.
-- Files apply in order of name. The first number is the format that a file leads to.

-- One row. `last_version` only rises, so a pruned version's number is never given again.
CREATE TABLE mcta_database (format BIGINT NOT NULL, last_version BIGINT NOT NULL);
INSERT INTO mcta_database VALUES (0, 0);

CREATE TABLE mcta_versions (
    version BIGINT PRIMARY KEY,
    as_of DATE NOT NULL,
    run TEXT NOT NULL UNIQUE,
    settings TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'staged' CHECK (state IN ('staged', 'published', 'held', 'rolled_back')),
    why TEXT NOT NULL DEFAULT '',
    -- The order in which versions were last published and last made current. 0 is never.
    published_turn BIGINT NOT NULL DEFAULT 0,
    current_turn BIGINT NOT NULL DEFAULT 0,
    made_at TEXT NOT NULL,
    listeners BIGINT NOT NULL,
    lists BIGINT NOT NULL,
    trending BYTEA NOT NULL
);

CREATE TABLE mcta_reports (version BIGINT PRIMARY KEY, report TEXT NOT NULL);

-- One row. `blocks` changes whenever mcta_blocked does, so that a server knows when to read that again.
CREATE TABLE mcta_pointer (version BIGINT, hold BOOLEAN NOT NULL, blocks TEXT NOT NULL);
INSERT INTO mcta_pointer VALUES (NULL, FALSE, '');

-- The only table with listeners' ids. A listener's lists are the rows first_list to last_list of mcta_lists.
CREATE TABLE mcta_listeners (
    version BIGINT NOT NULL,
    user_id TEXT NOT NULL,
    first_list BIGINT NOT NULL,
    last_list BIGINT NOT NULL,
    PRIMARY KEY (version, user_id)
);

-- A `code` is four bytes, as they stand in a list's items.
CREATE TABLE mcta_tracks (
    version BIGINT NOT NULL,
    code BYTEA NOT NULL,
    track_id TEXT NOT NULL,
    title TEXT,
    artist TEXT,
    PRIMARY KEY (version, code),
    UNIQUE (version, track_id)
);

CREATE TABLE mcta_phrases (
    version BIGINT NOT NULL,
    code BYTEA NOT NULL,
    text TEXT NOT NULL,
    PRIMARY KEY (version, code)
);

CREATE TABLE mcta_similar_tracks (
    version BIGINT NOT NULL,
    code BYTEA NOT NULL,
    items BYTEA NOT NULL,
    PRIMARY KEY (version, code)
);

CREATE TABLE mcta_similar_artists (
    version BIGINT NOT NULL,
    artist TEXT NOT NULL,
    rank BIGINT NOT NULL,
    neighbour TEXT NOT NULL,
    cosine DOUBLE PRECISION NOT NULL,
    PRIMARY KEY (version, artist, rank)
);

CREATE TABLE mcta_artist_tracks (
    version BIGINT NOT NULL,
    artist TEXT NOT NULL,
    rank BIGINT NOT NULL,
    code BYTEA NOT NULL,
    PRIMARY KEY (version, artist, rank)
);

-- These outlive every version.
CREATE TABLE mcta_blocked (track_id TEXT PRIMARY KEY);

CREATE TABLE mcta_erasures (digest TEXT PRIMARY KEY);

CREATE TABLE mcta_quality (
    as_of DATE NOT NULL,
    model TEXT NOT NULL,
    task TEXT NOT NULL,
    ndcg DOUBLE PRECISION NOT NULL,
    listeners BIGINT NOT NULL,
    PRIMARY KEY (as_of, model, task)
);

CREATE TABLE mcta_failures (
    as_of DATE PRIMARY KEY,
    failed_at TEXT NOT NULL,
    message TEXT NOT NULL,
    report TEXT NOT NULL
);
