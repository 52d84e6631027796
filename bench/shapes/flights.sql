-- Questions about 3 million real flights, sorted by (origin, date).

-- delays_by_origin: the first key column
SELECT origin, count(*), avg(delay) FROM flights WHERE distance > {miles} GROUP BY origin;
-- delays_by_destination: another string
SELECT destination, count(*), max(delay) FROM flights WHERE distance > {miles} GROUP BY destination;
-- busiest_routes: two strings
SELECT origin, destination, count(*) AS n FROM flights WHERE delay != {minutes} GROUP BY origin, destination ORDER BY n DESC, origin, destination LIMIT 10;
-- by_month: a time bucket
SELECT date_trunc('month', date) AS month, count(*), sum(distance) FROM flights WHERE delay > -{minutes} GROUP BY month;
-- by_day_of_one_airport: a key range
SELECT CAST(date AS DATE) AS day, avg(delay) FROM flights WHERE origin = '{airport}' AND delay != {minutes} GROUP BY day;
-- late_share: FILTER
SELECT destination, count(*) FILTER (WHERE delay > {minutes}), count(*) FROM flights GROUP BY destination;
-- one_route: few rows
SELECT count(*), min(delay), max(delay) FROM flights WHERE origin = '{airport}' AND destination = 'ORD' AND delay != {minutes} GROUP BY origin;
-- arrivals_of_a_day: the second key column
SELECT origin, count(*) FROM flights WHERE destination = '{airport}' AND date >= '{day}' AND date < TIMESTAMP '{day}' + INTERVAL 1 DAY GROUP BY origin;
-- worst_delays: Top-N
SELECT date, origin, destination, delay FROM flights WHERE distance > {miles} ORDER BY delay DESC, date, origin, destination LIMIT 10;
-- destinations: DISTINCT in each group
SELECT origin, count(DISTINCT destination) FROM flights WHERE delay > {minutes} GROUP BY origin;
-- delay_histogram: an integer key
SELECT delay, count(*) FROM flights WHERE distance > {miles} GROUP BY delay;
-- weighted_delay: two columns multiplied
SELECT sum(delay * distance), sum(distance) FROM flights WHERE destination != '{airport}' AND distance != {miles};
