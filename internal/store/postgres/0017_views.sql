-- The views of migrations/0017_views.sql, in PostgreSQL's own functions and types.

-- Each label set, decoded. The column list is an array in the order of spend.Dim.
--
-- The column attributes is a JSON object of the attributes that are not empty. They are stored as a URL
-- query. The query is given JSON's punctuation, and then each %XX is decoded.
CREATE VIEW decoded_label_sets AS
SELECT id, list, (
    SELECT COALESCE(jsonb_object_agg(key, value), '{}') FROM jsonb_each_text((
        SELECT convert_from(string_agg(COALESCE(decode(part[1], 'hex'), convert_to(part[2], 'UTF8')), '' ORDER BY n),
            'UTF8')::jsonb
        FROM regexp_matches('{"' || replace(replace(replace(replace(replace(NULLIF(list[16], ''),
            '+', ' '), '=', '":"'), '&', '","'), '%22', '\"'), '%5C', '\\') || '"}',
            '%(..)|([^%]+)', 'g') WITH ORDINALITY AS parts (part, n)
    )) WHERE value <> ''
) AS attributes
FROM (SELECT id, string_to_array(convert_from(labels, 'UTF8'), chr(31)) AS list FROM label_sets) AS split;

-- Each run's labels, decoded in the same way, and its name as text. A run may be named after a file whose
-- name is not UTF-8. Converting that would fail the whole query, so such a name is escaped instead.
CREATE VIEW decoded_runs AS
SELECT *, CASE
    WHEN encode(name, 'hex') ~ ('^(0[^0]|[1-7].|(c[^01]|d.|e0[ab].|ed[89].|e[^0d][89ab].|' ||
        '(f0[9ab]|f[1-3][89ab]|f48).[89ab].)[89ab].)*$') THEN convert_from(name, 'UTF8')
    ELSE encode(name, 'escape')
END AS run, (
    SELECT COALESCE(jsonb_object_agg(key, value), '{}') FROM jsonb_each_text((
        SELECT convert_from(string_agg(COALESCE(decode(part[1], 'hex'), convert_to(part[2], 'UTF8')), '' ORDER BY n),
            'UTF8')::jsonb
        FROM regexp_matches('{"' || replace(replace(replace(replace(replace(NULLIF(list[16], ''),
            '+', ' '), '=', '":"'), '&', '","'), '%22', '\"'), '%5C', '\\') || '"}',
            '%(..)|([^%]+)', 'g') WITH ORDINALITY AS parts (part, n)
    )) WHERE value <> ''
) AS attributes
FROM (SELECT *, string_to_array(convert_from(labels, 'UTF8'), chr(31)) AS list FROM runs) AS split;

CREATE VIEW run_spend AS
SELECT convert_from(r.workspace, 'UTF8') AS workspace, r.run, r.id AS run_row,
    (SELECT run FROM decoded_runs WHERE id = r.parent_id) AS parent, NULLIF(r.parent_id, 0) AS parent_row,
    to_timestamp(NULLIF(r.started_at, 0) / 1000) AS started_at,
    to_timestamp(NULLIF(r.ended_at, 0) / 1000) AS last_active_at,
    convert_from(r.cause, 'UTF8') AS trigger,
    CASE WHEN r.managed <> 0 OR r.state NOT IN ('', 'running') THEN convert_from(r.state, 'UTF8')
        WHEN to_timestamp(r.ended_at / 1000) < now() - interval '30 minutes' THEN 'succeeded'
        ELSE 'running' END AS state,
    convert_from(r.error_code, 'UTF8') AS error_code,
    COALESCE(r.list[1], '') AS model,
    COALESCE(r.list[2], '') AS provider,
    COALESCE(r.list[3], '') AS client,
    COALESCE(r.list[4], '') AS version,
    COALESCE(r.list[5], '') AS mode,
    COALESCE(r.list[6], '') AS project,
    COALESCE(r.list[7], '') AS branch,
    COALESCE(r.list[8], '') AS user_name,
    COALESCE(r.list[9], '') AS agent,
    COALESCE(r.list[10], '') AS task,
    COALESCE(r.list[11], '') AS skill,
    COALESCE(r.list[12], '') AS plugin,
    COALESCE(r.list[13], '') AS mcp_server,
    COALESCE(r.list[14], '') AS purpose,
    COALESCE(r.list[15], '') AS instructions,
    COALESCE(r.list[17], '') AS tier,
    COALESCE(r.list[18], '') AS policy,
    r.attributes - 'key' AS labels,
    r.calls, r.unpriced_calls, r.partial_calls AS lower_bound_calls,
    r.cost AS cost_nanos, r.cost * 1e-9 AS cost_usd,
    r.hidden * 1e-9 AS hidden_usd, r.estimated * 1e-9 AS estimated_usd,
    r.input AS input_tokens, r.cache_read AS cache_read_tokens,
    r.cache_write_5m + r.cache_write_1h AS cache_write_tokens, r.output AS output_tokens,
    r.web_searches, r.images,
    r.cost + COALESCE(s.cost, 0) AS tree_cost_nanos, (r.cost + COALESCE(s.cost, 0)) * 1e-9 AS tree_cost_usd
FROM decoded_runs r
LEFT JOIN subtree_totals s ON s.run_id = r.id;

CREATE VIEW spend AS
SELECT convert_from(u.workspace, 'UTF8') AS workspace,
    to_timestamp(u.quarter / 1000) AS time,
    to_timestamp(u.quarter / 3600000 * 3600) AS hour,
    (to_timestamp(u.quarter / 1000) AT TIME ZONE 'UTC')::date AS day,
    date_trunc('week', to_timestamp(u.quarter / 1000) AT TIME ZONE 'UTC')::date AS week,
    to_char(to_timestamp(u.quarter / 1000) AT TIME ZONE 'UTC', 'YYYY-MM') AS month,
    COALESCE(NULLIF(l.list[1], ''), r.model) AS model,
    COALESCE(NULLIF(l.list[2], ''), r.provider) AS provider,
    COALESCE(NULLIF(l.list[3], ''), r.client) AS client,
    COALESCE(NULLIF(l.list[4], ''), r.version) AS version,
    COALESCE(NULLIF(l.list[5], ''), r.mode) AS mode,
    COALESCE(NULLIF(l.list[6], ''), r.project) AS project,
    COALESCE(NULLIF(l.list[7], ''), r.branch) AS branch,
    COALESCE(NULLIF(l.list[8], ''), r.user_name) AS user_name,
    COALESCE(NULLIF(l.list[9], ''), r.agent) AS agent,
    COALESCE(NULLIF(l.list[10], ''), r.task) AS task,
    COALESCE(NULLIF(l.list[11], ''), r.skill) AS skill,
    COALESCE(NULLIF(l.list[12], ''), r.plugin) AS plugin,
    COALESCE(NULLIF(l.list[13], ''), r.mcp_server) AS mcp_server,
    COALESCE(NULLIF(l.list[14], ''), r.purpose) AS purpose,
    COALESCE(NULLIF(l.list[15], ''), r.instructions) AS instructions,
    COALESCE(NULLIF(l.list[17], ''), r.tier) AS tier,
    COALESCE(NULLIF(l.list[18], ''), r.policy) AS policy,
    concat_ws('+', CASE WHEN u.sources & 1 > 0 THEN 'logs' END, CASE WHEN u.sources & 2 > 0 THEN 'telemetry' END,
        CASE WHEN u.sources & 4 > 0 THEN 'gateway' END, CASE WHEN u.sources & 8 > 0 THEN 'api' END,
        CASE WHEN u.sources & 16 > 0 THEN 'import' END) AS source,
    r.run, u.run_id AS run_row, r.trigger, r.state, r.error_code,
    COALESCE(l.attributes ->> 'key', '') AS key,
    r.labels || (l.attributes - 'key') AS labels,
    u.calls, u.unpriced_calls, u.partial_calls AS lower_bound_calls,
    u.cost AS cost_nanos, u.cost * 1e-9 AS cost_usd,
    u.hidden * 1e-9 AS hidden_usd, u.estimated * 1e-9 AS estimated_usd,
    u.input AS input_tokens, u.cache_read AS cache_read_tokens,
    u.cache_write_5m + u.cache_write_1h AS cache_write_tokens, u.output AS output_tokens,
    u.web_searches, u.images
FROM rollups u
LEFT JOIN decoded_label_sets l ON l.id = u.labels_id
LEFT JOIN run_spend r ON r.run_row = u.run_id;
