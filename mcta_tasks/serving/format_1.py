"""Format 1's tables in the shape of today's: what a reader sees until the first write, which
stores them so.
"""

EVER = "version AS since, version AS until"
NO_TEXT = "CAST(NULL AS TEXT)"
TABLES = {
    "mcta_recordings": (
        "mcta_tracks",
        f"""{EVER}, code, track_id, title, artist, code AS song, nullif(code, code) AS work,
        artist AS performer, {NO_TEXT} AS artist_id, {NO_TEXT} AS album, {NO_TEXT} AS isrc""",
    ),
    "mcta_near_tracks": ("mcta_similar_tracks", f"{EVER}, code AS song, items"),
    "mcta_near_artists": ("mcta_similar_artists", f"{EVER}, artist, rank, neighbour, cosine"),
    "mcta_best_tracks": ("mcta_artist_tracks", f"{EVER}, artist, rank, code"),
    "mcta_reasons": (
        "mcta_phrases",
        f"version, code, text, nullif(code, code) AS names, {NO_TEXT} AS otherwise",
    ),
}
RENAMED = ", ".join(
    f"{new} AS NOT MATERIALIZED (SELECT {columns} FROM {old} WHERE version = :version)"
    for new, (old, columns) in TABLES.items()
)
SEEN_AS_TODAY = f"""WITH {RENAMED},
    mcta_rights AS (SELECT track_id, TRUE AS available, FALSE AS explicit, {NO_TEXT} AS territories,
        CAST(NULL AS DATE) AS release_date FROM mcta_blocked WHERE FALSE),
    mcta_next_tracks AS (SELECT * FROM mcta_near_tracks WHERE FALSE),
    mcta_mixes AS (SELECT *, CAST(NULL AS BIGINT) AS key FROM mcta_tastes),
    mcta_profiles AS (SELECT id, items AS barred, items AS shunned, items AS heard FROM mcta_lists
        WHERE FALSE)
"""
