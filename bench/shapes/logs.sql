-- More questions about the logs workload's table.

-- severities: by service
SELECT service, severity, count(*) FROM logs WHERE ts >= '{t0}' GROUP BY service, severity;
-- errors_by_minute: a day's chart
SELECT date_trunc('minute', ts) AS minute, count(*) FROM logs WHERE severity != 'INFO' AND ts >= '{t0}' AND ts < '{t0_plus_1d}' GROUP BY minute;
-- slow_requests: a number in an attribute
SELECT service, count(*) FROM logs WHERE CAST(attributes['duration_ms'] AS BIGINT) > {flag} / 4 GROUP BY service;
-- two_attributes: both are keys
SELECT attributes['thread'] AS thread, resource['cloud_zone'] AS zone, count(*) FROM logs WHERE severity != '{absent}' GROUP BY thread, zone;
-- distinct_pods: by service
SELECT service, count(DISTINCT resource['k8s_pod']) FROM logs WHERE ts >= '{t0}' GROUP BY service;
-- distinct_users: of one route
SELECT count(DISTINCT attributes['user_id']) FROM logs WHERE attributes['http_route'] = '{route}';
-- search_caseless: a search box
SELECT count(*) FROM logs WHERE body ILIKE '%Customer {flag}%';
-- search_latest: the first page of a search
SELECT ts, body FROM logs WHERE body LIKE '%slow query%' AND ts < '{t0_plus_1d}' ORDER BY ts DESC LIMIT 50;
-- attribute_prefix: a pattern on an attribute
SELECT count(*) FROM logs WHERE attributes['user_agent'] LIKE 'ShopApp%' AND attributes['http_route'] = '{route}';
-- by_span: one row by a column with no index
SELECT ts, body FROM logs WHERE span_id = substr('{trace_id}', 1, 16);
