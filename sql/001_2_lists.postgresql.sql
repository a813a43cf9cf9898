-- A list's id is version * 2^32 + its row, so publishing only appends and a version is one range of ids.
-- An item is 14 bytes, little-endian: track (4), reason (4), the reason's second part (4), score (2).
CREATE TABLE mcta_lists (id BIGINT PRIMARY KEY, list TEXT NOT NULL, items BYTEA NOT NULL);
ALTER TABLE mcta_lists ALTER items SET STORAGE EXTERNAL;

-- The taste behind a mix, under the id of its list.
CREATE TABLE mcta_tastes (
    id BIGINT PRIMARY KEY, name TEXT, size BIGINT, share FLOAT8, age FLOAT8, fade FLOAT8
);

-- Lateral and scalar subqueries keep every step on its index, even before a new version has statistics.
-- The planner takes an array for a few rows, but a range or a series for thousands.
CREATE VIEW recommendations AS
SELECT u.user_id, l.list, item.rank, item.track_id, item.score, item.reason, v.as_of, v.version
FROM mcta_versions v
JOIN mcta_listeners u ON u.version = v.version
CROSS JOIN LATERAL (
    SELECT list, items FROM mcta_lists
    WHERE id = ANY (ARRAY(SELECT generate_series(u.first_list, u.last_list))) OFFSET 0
) l
CROSS JOIN LATERAL (
    SELECT
        row_number() OVER (ORDER BY start) AS rank,
        t.track_id,
        round((get_byte(l.items, start + 11) + 256 * get_byte(l.items, start + 12)) / 65535.0, 5)::float8 AS score,
        (SELECT text FROM mcta_phrases WHERE version = v.version AND code = substr(l.items, start + 4, 4))
        || (SELECT text FROM mcta_phrases WHERE version = v.version AND code = substr(l.items, start + 8, 4)) AS reason
    FROM unnest(ARRAY(SELECT generate_series(1, length(l.items), 14))) start
    CROSS JOIN LATERAL (
        SELECT track_id FROM mcta_tracks WHERE version = v.version AND code = substr(l.items, start, 4) LIMIT 1
    ) t
    WHERE NOT EXISTS (SELECT FROM mcta_blocked b WHERE b.track_id = t.track_id)
) item
WHERE v.version = (SELECT version FROM mcta_pointer);
