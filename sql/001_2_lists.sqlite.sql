-- A list's id is version * 2^32 + its row, so publishing only appends and a version is one range of ids.
-- An item is 14 bytes, little-endian: track (4), reason (4), the reason's second part (4), score (2).
CREATE TABLE mcta_lists (id INTEGER PRIMARY KEY, list TEXT NOT NULL, items BLOB NOT NULL);

-- The taste behind a mix, under the id of its list.
CREATE TABLE mcta_tastes (id INTEGER PRIMARY KEY, name TEXT, size INTEGER, share REAL, age REAL, fade REAL);

-- Where each item starts.
CREATE TABLE mcta_positions (start INTEGER PRIMARY KEY);
WITH RECURSIVE item (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM item WHERE n < 999)
INSERT INTO mcta_positions SELECT 14 * n + 1 FROM item;

-- CROSS JOIN fixes the order of the loops. A hex digit's value is its place in '123456789ABCDEF'.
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
    reason.text || also.text AS reason,
    v.as_of,
    v.version
FROM mcta_versions v
CROSS JOIN mcta_listeners u ON u.version = v.version
CROSS JOIN mcta_lists l ON l.id BETWEEN u.first_list AND u.last_list
CROSS JOIN mcta_positions i ON i.start < length(l.items)
CROSS JOIN mcta_tracks t ON t.version = v.version AND t.code = substr(l.items, i.start, 4)
CROSS JOIN mcta_phrases reason ON reason.version = v.version AND reason.code = substr(l.items, i.start + 4, 4)
CROSS JOIN mcta_phrases also ON also.version = v.version AND also.code = substr(l.items, i.start + 8, 4)
WHERE v.version = (SELECT version FROM mcta_pointer) AND t.track_id NOT IN (SELECT track_id FROM mcta_blocked);
