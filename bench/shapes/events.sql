-- Ordinary questions about the needle workload's tables. The same text runs on every engine, with new {values} each run.

-- count_all: metadata alone could answer
SELECT count(*), min(ts), max(ts) FROM events WHERE store_id != {store};
-- sum_all: every row, no key
SELECT sum(latency_ms), avg(latency_ms), count(*) FROM events WHERE user_id != {user};
-- sum_floats: half the rows
SELECT sum(amount), avg(amount) FROM events WHERE latency_ms > {percentile} + 100;
-- by_store: the first key column
SELECT store_id, count(*), sum(latency_ms), max(amount) FROM events WHERE user_id != {user} GROUP BY store_id;
-- by_status: one small integer
SELECT status, count(*), avg(latency_ms) FROM events WHERE user_id != {user} GROUP BY status;
-- by_two_integers: 1,200 groups
SELECT store_id, status, count(*), min(latency_ms) FROM events WHERE user_id != {user} GROUP BY store_id, status;
-- by_three_kinds: an integer and two strings
SELECT status, country, event_type, count(*) FROM events WHERE amount > {percentile} GROUP BY status, country, event_type;
-- by_hour: a histogram of all rows
SELECT date_trunc('hour', ts) AS hour, count(*) FROM events WHERE store_id != {store} GROUP BY hour;
-- by_day_and_type: a stacked chart
SELECT CAST(ts AS DATE) AS day, event_type, count(*), sum(amount) FROM events WHERE store_id != {store} GROUP BY day, event_type;
-- by_minute_of_an_hour: a narrow window on the second key column
SELECT date_trunc('minute', ts) AS minute, count(*), max(latency_ms) FROM events WHERE ts >= '{t0}' AND ts < '{t0_plus_1h}' GROUP BY minute;
-- by_hour_of_day: a key that is not monotonic
SELECT extract(hour FROM ts) AS hour, avg(latency_ms) FROM events WHERE country = '{country}' GROUP BY hour;
-- by_function_of_string: computed from a dictionary column
SELECT lower(country) AS land, count(*) FROM events WHERE store_id != {store} GROUP BY land;
-- by_case: bands of a number
SELECT CASE WHEN latency_ms < {percentile} THEN 'quick' WHEN latency_ms < {latency} THEN 'fair' ELSE 'slow' END AS band, count(*) FROM events GROUP BY band;
-- by_remainder: computed from a column of many values
SELECT user_id % 16 AS shard, count(*) FROM events WHERE store_id != {store} GROUP BY shard;
-- top_products: 200,000 groups
SELECT product_id, count(*) AS n FROM events WHERE store_id != {store} GROUP BY product_id ORDER BY n DESC, product_id LIMIT 10;
-- top_users: a million groups
SELECT user_id, sum(latency_ms) AS total FROM events WHERE store_id != {store} GROUP BY user_id ORDER BY total DESC, user_id LIMIT 10;
-- top_urls: nearly a group for each row
SELECT url, count(*) AS n FROM events WHERE status = 500 AND store_id != {store} GROUP BY url ORDER BY n DESC, url LIMIT 10;
-- error_rates: FILTER
SELECT country, count(*) FILTER (WHERE status = 500), count(*) FILTER (WHERE latency_ms > {latency}), count(*) FROM events GROUP BY country;
-- sum_of_case: the same, as people also write it
SELECT event_type, sum(CASE WHEN latency_ms > {latency} THEN 1 ELSE 0 END) FROM events GROUP BY event_type;
-- arithmetic: inside the aggregate
SELECT country, sum(latency_ms * 2 + status), sum(amount * {percentile}) FROM events GROUP BY country;
-- distinct_users: a million values
SELECT count(DISTINCT user_id) FROM events WHERE store_id != {store};
-- distinct_by_group: few values in each group
SELECT country, count(DISTINCT store_id) FROM events WHERE latency_ms > {latency} GROUP BY country;
-- distinct_pairs: no aggregate
SELECT DISTINCT country, event_type FROM events WHERE store_id != {store};
-- having: a condition on the groups
SELECT store_id, count(*) AS n FROM events WHERE status = 500 AND user_id != {user} GROUP BY store_id HAVING count(*) > 2;
-- one_store: a few granules
SELECT event_type, count(*), sum(amount) FROM events WHERE store_id = {store} GROUP BY event_type;
-- one_user: about 20 rows
SELECT count(*), sum(latency_ms) + 1 FROM events WHERE user_id = {user} GROUP BY user_id;
-- latest: time is the second key column
SELECT ts, event_id, url FROM events WHERE country = '{country}' ORDER BY ts DESC, event_id LIMIT 20;
-- latest_of_store: the whole key
SELECT ts, event_id, payload FROM events WHERE store_id = {store} ORDER BY ts DESC, event_id LIMIT 20;
-- keyset_page: the next page after a row
SELECT store_id, ts, event_id FROM events WHERE (store_id, ts) > ({store}, TIMESTAMP '{t0}') ORDER BY store_id, ts, event_id LIMIT 50;
-- tuple_list: pairs of values
SELECT count(*) FROM events WHERE (store_id, status) IN (({store}, 500), ({region}, 404), ({percentile}, 200));
-- ilike: no index on the column
SELECT count(*) FROM events WHERE url ILIKE '%/{product}?UTM%';
-- lower_like: the same, spelled otherwise
SELECT count(*) FROM events WHERE lower(url) LIKE '%/checkout/{percentile}%';
-- function_of_dictionary: a condition through a function
SELECT count(*) FROM events WHERE upper(reverse(event_type)) = 'TRAC' AND lower(country) != lower('{country}');
-- time_arithmetic: the column is not alone on its side
SELECT count(*) FROM events WHERE ts + INTERVAL 1 HOUR >= TIMESTAMP '{t0}' AND ts < '{t0}';
-- either: an OR across columns
SELECT count(*), min(latency_ms) FROM events WHERE product_id = {product} OR latency_ms > 2000;
-- two_columns: one column against another
SELECT count(*) FROM events WHERE latency_ms > status + {latency};
-- star_by_region: the join's key is the sort key
SELECT s.region, count(*), sum(e.latency_ms) FROM events e JOIN stores s ON e.store_id = s.store_id WHERE s.store_id != {store} GROUP BY s.region;
-- star_by_category: 200,000 join keys
SELECT p.category, count(*), sum(e.amount) FROM events e JOIN products p ON e.product_id = p.product_id WHERE e.store_id != {store} GROUP BY p.category;
-- star_two_dimensions: both filter
SELECT e.country, sum(e.latency_ms) FROM events e JOIN stores s ON e.store_id = s.store_id JOIN products p ON e.product_id = p.product_id WHERE s.region != {region} AND p.category = {percentile} GROUP BY e.country;
-- in_subquery: a semi join
SELECT event_type, count(*) FROM events WHERE product_id IN (SELECT product_id FROM products WHERE category = {percentile}) GROUP BY event_type;
