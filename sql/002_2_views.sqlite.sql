-- A listener's packed songs, under the id of their first list.
CREATE TABLE mcta_profiles (id INTEGER PRIMARY KEY, barred BLOB NOT NULL, shunned BLOB NOT NULL, heard BLOB NOT NULL);

CREATE VIEW IF NOT EXISTS tracks AS
SELECT t.track_id, t.title, t.artist, t.artist_id, t.album, t.isrc, g.release_date,
    coalesce(g.explicit, FALSE) AS explicit, g.territories, coalesce(g.available, TRUE) AS available
FROM mcta_recordings t LEFT JOIN mcta_rights g ON g.track_id = t.track_id
WHERE (SELECT version FROM mcta_pointer) BETWEEN t.since AND t.until;

CREATE VIEW IF NOT EXISTS arms AS
SELECT u.user_id, u.arm, v.as_of, v.version FROM mcta_versions v JOIN mcta_listeners u ON u.version = v.version
WHERE v.version = (SELECT version FROM mcta_pointer) AND u.arm IS NOT NULL;

-- CROSS JOIN fixes the order of the loops. A hex digit's value is its place in '123456789ABCDEF'.
DROP VIEW recommendations;
CREATE VIEW recommendations AS
SELECT
    u.user_id,
    l.list,
    row_number() OVER (PARTITION BY u.user_id, l.list ORDER BY i.start) AS rank,
    t.track_id,
    round((
        instr('123456789ABCDEF', substr(hex(substr(l.items, i.start + 13, 1)), 1, 1)) * 4096
        + instr('123456789ABCDEF', substr(hex(substr(l.items, i.start + 13, 1)), 2, 1)) * 256
        + instr('123456789ABCDEF', substr(hex(substr(l.items, i.start + 12, 1)), 1, 1)) * 16
        + instr('123456789ABCDEF', substr(hex(substr(l.items, i.start + 12, 1)), 2, 1))
    ) / 65535.0, 5) AS score,
    CASE WHEN reason.names IS NOT NULL AND EXISTS (
        SELECT 1 FROM mcta_recordings n
        WHERE (n.code = reason.names OR (n.song = reason.names AND n.song <> n.code))
        AND v.version BETWEEN n.since AND n.until AND (EXISTS (SELECT 1 FROM mcta_blocked b WHERE b.track_id = n.track_id) OR EXISTS (
        SELECT 1 FROM mcta_rights g WHERE g.track_id = n.track_id
        AND (NOT g.available OR g.release_date > v.as_of OR g.release_date > date('now'))))
    ) THEN reason.otherwise ELSE reason.text END || also.text AS reason,
    v.as_of,
    v.version
FROM mcta_versions v
CROSS JOIN mcta_listeners u ON u.version = v.version
CROSS JOIN mcta_lists l ON l.id BETWEEN u.first_list AND u.last_list
CROSS JOIN mcta_positions i ON i.start < length(l.items)
CROSS JOIN mcta_recordings t ON t.code = substr(l.items, i.start, 4) AND v.version BETWEEN t.since AND t.until
CROSS JOIN mcta_reasons reason ON reason.version = v.version AND reason.code = substr(l.items, i.start + 4, 4)
CROSS JOIN mcta_reasons also ON also.version = v.version AND also.code = substr(l.items, i.start + 8, 4)
WHERE v.version = (SELECT version FROM mcta_pointer) AND NOT (EXISTS (SELECT 1 FROM mcta_blocked b WHERE b.track_id = t.track_id) OR EXISTS (
        SELECT 1 FROM mcta_rights g WHERE g.track_id = t.track_id
        AND (NOT g.available OR g.release_date > v.as_of OR g.release_date > date('now'))));
