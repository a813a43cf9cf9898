-- A listener's packed songs, under the id of their first list.
CREATE TABLE mcta_profiles (id BIGINT PRIMARY KEY, barred BYTEA NOT NULL, shunned BYTEA NOT NULL, heard BYTEA NOT NULL);
ALTER TABLE mcta_profiles ALTER heard SET STORAGE EXTERNAL;

-- It is replaced in place, to keep its grants. Lateral and scalar subqueries keep every step on its index.
CREATE OR REPLACE VIEW recommendations AS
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
        (
            SELECT CASE WHEN EXISTS (
                SELECT FROM mcta_recordings n
                WHERE (n.code = r.names OR (n.song = r.names AND n.song <> n.code))
                AND v.version BETWEEN n.since AND n.until AND (EXISTS (SELECT 1 FROM mcta_blocked b WHERE b.track_id = n.track_id) OR EXISTS (
        SELECT 1 FROM mcta_rights g WHERE g.track_id = n.track_id
        AND (NOT g.available OR g.release_date > v.as_of OR g.release_date > (now() AT TIME ZONE 'UTC')::date)))
            ) THEN r.otherwise ELSE r.text END
            FROM mcta_reasons r WHERE r.version = v.version AND r.code = substr(l.items, start + 4, 4)
        ) || (SELECT text FROM mcta_reasons WHERE version = v.version AND code = substr(l.items, start + 8, 4)) AS reason
    FROM unnest(ARRAY(SELECT generate_series(1, length(l.items), 14))) start
    CROSS JOIN LATERAL (
        SELECT track_id FROM mcta_recordings
        WHERE code = substr(l.items, start, 4) AND v.version BETWEEN since AND until LIMIT 1
    ) t
    WHERE NOT (EXISTS (SELECT 1 FROM mcta_blocked b WHERE b.track_id = t.track_id) OR EXISTS (
        SELECT 1 FROM mcta_rights g WHERE g.track_id = t.track_id
        AND (NOT g.available OR g.release_date > v.as_of OR g.release_date > (now() AT TIME ZONE 'UTC')::date)))
) item
WHERE v.version = (SELECT version FROM mcta_pointer);

-- Whoever could read the tables or the view can read their new ones. A `tracks` or `arms` of the user's own is left alone.
DO $$ DECLARE reader record; views text := 'recommendations'; BEGIN
    IF to_regclass('tracks') IS NULL THEN
        CREATE VIEW tracks AS
        SELECT t.track_id, t.title, t.artist, t.artist_id, t.album, t.isrc, g.release_date,
            coalesce(g.explicit, FALSE) AS explicit, g.territories, coalesce(g.available, TRUE) AS available
        FROM mcta_recordings t LEFT JOIN mcta_rights g ON g.track_id = t.track_id
        WHERE (SELECT version FROM mcta_pointer) BETWEEN t.since AND t.until;
        views := views || ', tracks';
    END IF;
    IF to_regclass('arms') IS NULL THEN
        CREATE VIEW arms AS
        SELECT u.user_id, u.arm, v.as_of, v.version FROM mcta_versions v JOIN mcta_listeners u ON u.version = v.version
        WHERE v.version = (SELECT version FROM mcta_pointer) AND u.arm IS NOT NULL;
        views := views || ', arms';
    END IF;
    FOR reader IN
        SELECT relname, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS name
        FROM pg_class, aclexplode(relacl)
        WHERE privilege_type = 'SELECT' AND oid IN ('mcta_tracks'::regclass, 'recommendations'::regclass)
    LOOP EXECUTE 'GRANT SELECT ON ' || CASE reader.relname WHEN 'recommendations' THEN views ELSE
        'mcta_recordings, mcta_near_tracks, mcta_next_tracks, mcta_near_artists, mcta_best_tracks, '
        || 'mcta_reasons, mcta_rights, mcta_profiles, mcta_served_days, mcta_readings'
    END || ' TO ' || reader.name;
    END LOOP; END $$;
