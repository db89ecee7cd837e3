-- The views that docs/sql.md describes. They use only functions that SQLite itself has.
-- postgres/0017_views.sql has the same views for PostgreSQL.

-- The bytes from 0x20 to 0xF4, which are all that a label can have. SQLite before 3.41 has no unhex().
CREATE VIEW label_bytes AS SELECT CAST(
    x'202122232425262728292A2B2C2D2E2F303132333435363738393A3B3C3D3E3F404142434445464748494A4B4C4D4E4F5051525354' ||
    x'55565758595A5B5C5D5E5F606162636465666768696A6B6C6D6E6F707172737475767778797A7B7C7D7E7F80818283848586878889' ||
    x'8A8B8C8D8E8F909192939495969798999A9B9C9D9E9FA0A1A2A3A4A5A6A7A8A9AAABACADAEAFB0B1B2B3B4B5B6B7B8B9BABBBCBDBE' ||
    x'BFC0C1C2C3C4C5C6C7C8C9CACBCCCDCECFD0D1D2D3D4D5D6D7D8D9DADBDCDDDEDFE0E1E2E3E4E5E6E7E8E9EAEBECEDEEEFF0F1F2F3F4'
AS BLOB) AS bytes;

-- Each label set, decoded. The column list is a JSON array in the order of spend.Dim. Backslashes are
-- rewritten first, so that none in a label is taken for the start of a separator.
--
-- The column attributes is a JSON object of the attributes that are not empty. They are stored as a URL
-- query. The first step gives the query JSON's punctuation, and each later step decodes one %XX.
CREATE VIEW decoded_label_sets AS
SELECT id, list, (
    WITH RECURSIVE steps (done, rest) AS (
        SELECT '', '{"' || replace(replace(replace(replace(replace(NULLIF(json_extract(list, '$[15]'), ''),
            '+', ' '), '=', '":"'), '&', '","'), '%22', '\"'), '%5C', '\\') || '"}'
        UNION ALL
        SELECT done || substr(rest, 1, instr(rest, '%') - 1) || substr((SELECT bytes FROM label_bytes),
                unicode(json_extract('"\u00' || substr(rest, instr(rest, '%') + 1, 2) || '"', '$')) - 31, 1),
            substr(rest, instr(rest, '%') + 3)
        FROM steps WHERE instr(rest, '%') > 0
    )
    SELECT json_group_object(key, value)
    FROM json_each((SELECT done || rest FROM steps WHERE instr(rest, '%') = 0)) WHERE value <> ''
) AS attributes
FROM (SELECT id, '[' || replace(replace(json_quote(labels), '\\', '\u005c'), '\u001f', '","') || ']' AS list
    FROM label_sets);

-- Each run, with its labels decoded in the same way. One view of both tables could use neither's index.
CREATE VIEW decoded_runs AS
SELECT *, (
    WITH RECURSIVE steps (done, rest) AS (
        SELECT '', '{"' || replace(replace(replace(replace(replace(NULLIF(json_extract(list, '$[15]'), ''),
            '+', ' '), '=', '":"'), '&', '","'), '%22', '\"'), '%5C', '\\') || '"}'
        UNION ALL
        SELECT done || substr(rest, 1, instr(rest, '%') - 1) || substr((SELECT bytes FROM label_bytes),
                unicode(json_extract('"\u00' || substr(rest, instr(rest, '%') + 1, 2) || '"', '$')) - 31, 1),
            substr(rest, instr(rest, '%') + 3)
        FROM steps WHERE instr(rest, '%') > 0
    )
    SELECT json_group_object(key, value)
    FROM json_each((SELECT done || rest FROM steps WHERE instr(rest, '%') = 0)) WHERE value <> ''
) AS attributes
FROM (SELECT *, '[' || replace(replace(json_quote(labels), '\\', '\u005c'), '\u001f', '","') || ']' AS list
    FROM runs);

CREATE VIEW run_spend AS
SELECT r.workspace, r.name AS run, r.id AS run_row,
    (SELECT name FROM runs WHERE id = r.parent_id) AS parent, NULLIF(r.parent_id, 0) AS parent_row,
    datetime(NULLIF(r.started_at, 0) / 1000, 'unixepoch') AS started_at,
    datetime(NULLIF(r.ended_at, 0) / 1000, 'unixepoch') AS last_active_at,
    r.cause AS "trigger",
    CASE WHEN r.managed <> 0 OR r.state NOT IN ('', 'running') THEN r.state
        WHEN r.ended_at < strftime('%s', 'now', '-30 minutes') * 1000 THEN 'succeeded' ELSE 'running' END AS state,
    r.error_code,
    COALESCE(json_extract(r.list, '$[0]'), '') AS model,
    COALESCE(json_extract(r.list, '$[1]'), '') AS provider,
    COALESCE(json_extract(r.list, '$[2]'), '') AS client,
    COALESCE(json_extract(r.list, '$[3]'), '') AS version,
    COALESCE(json_extract(r.list, '$[4]'), '') AS mode,
    COALESCE(json_extract(r.list, '$[5]'), '') AS project,
    COALESCE(json_extract(r.list, '$[6]'), '') AS branch,
    COALESCE(json_extract(r.list, '$[7]'), '') AS user_name,
    COALESCE(json_extract(r.list, '$[8]'), '') AS agent,
    COALESCE(json_extract(r.list, '$[9]'), '') AS task,
    COALESCE(json_extract(r.list, '$[10]'), '') AS skill,
    COALESCE(json_extract(r.list, '$[11]'), '') AS plugin,
    COALESCE(json_extract(r.list, '$[12]'), '') AS mcp_server,
    COALESCE(json_extract(r.list, '$[13]'), '') AS purpose,
    COALESCE(json_extract(r.list, '$[14]'), '') AS instructions,
    COALESCE(json_extract(r.list, '$[16]'), '') AS tier,
    COALESCE(json_extract(r.list, '$[17]'), '') AS policy,
    json_remove(r.attributes, '$.key') AS labels,
    r.calls, r.unpriced_calls, r.partial_calls AS lower_bound_calls,
    r.cost AS cost_nanos, r.cost / 1e9 AS cost_usd,
    r.hidden / 1e9 AS hidden_usd, r.estimated / 1e9 AS estimated_usd,
    r.input AS input_tokens, r.cache_read AS cache_read_tokens,
    r.cache_write_5m + r.cache_write_1h AS cache_write_tokens, r.output AS output_tokens,
    r.web_searches, r.images,
    r.cost + COALESCE((SELECT cost FROM subtree_totals WHERE run_id = r.id), 0) AS tree_cost_nanos,
    (r.cost + COALESCE((SELECT cost FROM subtree_totals WHERE run_id = r.id), 0)) / 1e9 AS tree_cost_usd
FROM decoded_runs r;

CREATE VIEW spend AS
SELECT u.workspace,
    datetime(u.quarter / 1000, 'unixepoch') AS time,
    strftime('%Y-%m-%d %H:00:00', u.quarter / 1000, 'unixepoch') AS hour,
    date(u.quarter / 1000, 'unixepoch') AS day,
    date(u.quarter / 1000, 'unixepoch', '-6 days', 'weekday 1') AS week,
    strftime('%Y-%m', u.quarter / 1000, 'unixepoch') AS month,
    COALESCE(NULLIF(json_extract(l.list, '$[0]'), ''), r.model) AS model,
    COALESCE(NULLIF(json_extract(l.list, '$[1]'), ''), r.provider) AS provider,
    COALESCE(NULLIF(json_extract(l.list, '$[2]'), ''), r.client) AS client,
    COALESCE(NULLIF(json_extract(l.list, '$[3]'), ''), r.version) AS version,
    COALESCE(NULLIF(json_extract(l.list, '$[4]'), ''), r.mode) AS mode,
    COALESCE(NULLIF(json_extract(l.list, '$[5]'), ''), r.project) AS project,
    COALESCE(NULLIF(json_extract(l.list, '$[6]'), ''), r.branch) AS branch,
    COALESCE(NULLIF(json_extract(l.list, '$[7]'), ''), r.user_name) AS user_name,
    COALESCE(NULLIF(json_extract(l.list, '$[8]'), ''), r.agent) AS agent,
    COALESCE(NULLIF(json_extract(l.list, '$[9]'), ''), r.task) AS task,
    COALESCE(NULLIF(json_extract(l.list, '$[10]'), ''), r.skill) AS skill,
    COALESCE(NULLIF(json_extract(l.list, '$[11]'), ''), r.plugin) AS plugin,
    COALESCE(NULLIF(json_extract(l.list, '$[12]'), ''), r.mcp_server) AS mcp_server,
    COALESCE(NULLIF(json_extract(l.list, '$[13]'), ''), r.purpose) AS purpose,
    COALESCE(NULLIF(json_extract(l.list, '$[14]'), ''), r.instructions) AS instructions,
    COALESCE(NULLIF(json_extract(l.list, '$[16]'), ''), r.tier) AS tier,
    COALESCE(NULLIF(json_extract(l.list, '$[17]'), ''), r.policy) AS policy,
    substr(iif(u.sources & 1, '+logs', '') || iif(u.sources & 2, '+telemetry', '') ||
        iif(u.sources & 4, '+gateway', '') || iif(u.sources & 8, '+api', '') ||
        iif(u.sources & 16, '+import', ''), 2) AS source,
    r.run, u.run_id AS run_row, r."trigger", r.state, r.error_code,
    COALESCE(json_extract(l.attributes, '$.key'), '') AS "key",
    json_patch(r.labels, json_remove(l.attributes, '$.key')) AS labels,
    u.calls, u.unpriced_calls, u.partial_calls AS lower_bound_calls,
    u.cost AS cost_nanos, u.cost / 1e9 AS cost_usd,
    u.hidden / 1e9 AS hidden_usd, u.estimated / 1e9 AS estimated_usd,
    u.input AS input_tokens, u.cache_read AS cache_read_tokens,
    u.cache_write_5m + u.cache_write_1h AS cache_write_tokens, u.output AS output_tokens,
    u.web_searches, u.images
FROM rollups u
LEFT JOIN decoded_label_sets l ON l.id = u.labels_id
LEFT JOIN run_spend r ON r.run_row = u.run_id;
