"""Each kind of advice is followed, and must then help and have lost nothing."""

import pytest

from lamella.explain.report import explain
from support import last_scan, rows, value

pytestmark = pytest.mark.disk_only

TABLE = """
    CREATE TABLE t (id BIGINT, ts TIMESTAMP, "the body" TEXT, m MAP(TEXT, TEXT), j JSON, s STRUCT(a UBIGINT),
        l UBIGINT[], h UBIGINT, score INT, INDEX kept h TYPE set(5)) ENGINE = {} PARTITION BY id % 2
    ORDER BY (id, score) TTL ts + INTERVAL 90 YEAR SETTINGS index_granularity = 128;
    INSERT INTO t SELECT i, now(), 'Request ' || md5(i::TEXT),
        MAP {{'id': md5((-i)::TEXT), 'r': '' || hash(i) % 100}} AS m, m,
        {{a: hash(i)}}, [hash(i)], hash(i, 1), hash(i, 2) % 100 FROM range(12800) r(i)"""
HASH = "hash(777::BIGINT)"


def advice_on(con, where):
    return explain(con, f"SELECT id FROM t WHERE {where}").scans[0].advice


@pytest.mark.parametrize(
    ("where", "cure", "engine"),
    [
        *(
            (where, cure, "MergeTree")
            for where, cure in [
                (""""the body" ILIKE '%F1C1592588411002%' """, "ngrambf_v1"),
                ("""regexp_matches("the body", 'no such.*thing') AND score < 50""", "ngrambf_v1"),
                ("""hasToken("the body", 'ab')""", "tokenbf_v1"),
                ("m['id'] = md5('-777')", "global_point"),
                ("m['id'] LIKE '%f1c15925%'", "ngrambf_v1"),
                ("j ->> 'id' = md5('-777')", "global_point"),
                (f"s.a = {HASH}", "global_point"),
                (f"list_contains(l, {HASH})", "bloom_filter"),
                (f"s.a = {HASH} OR h = {HASH}", "h_point"),
                ("h % 1000003 = 500000", "global_point"),
                ("h IN (SELECT hash(range * 999, 1) FROM range(2))", "global_point"),
                ("m['r'] = '7'", "MODIFY ORDER BY"),
                ("h BETWEEN 9e18::UBIGINT AND 9.1e18::UBIGINT", "MODIFY ORDER BY"),
            ]
        ),
        ("score = 7", "MODIFY ORDER BY (score, id)", "ReplacingMergeTree"),
    ],
)
def test_following_the_advice_helps(con, where, cure, engine):
    def clauses():
        return {line.strip(" ,") for line in value(con, "SHOW CREATE TABLE t").splitlines() if "ORDER BY" not in line}

    con.execute(TABLE.format(engine))
    query = f"SELECT id FROM t WHERE {where} ORDER BY id"
    found, read, before = rows(con, query), last_scan(con).granules_read, clauses()
    advice = advice_on(con, where)
    assert cure in advice.statement
    assert ("select by id alone will read more" if "ORDER BY" in cure else "No other query") in advice.cost
    con.execute(advice.statement)
    assert rows(con, query) == found
    assert last_scan(con).granules_read <= read / 10
    assert before <= clauses()
    assert not getattr(advice_on(con, where), "statement", "")


def test_an_index_that_covers_too_little_is_to_be_built(con):
    con.execute(TABLE.format("MergeTree") + "; ALTER TABLE t ADD INDEX by_id (m['id']) USING GLOBAL_POINT")
    assert advice_on(con, "m['id'] = md5('-777')").statement == "BUILD INDEX by_id ON main.t;"


@pytest.mark.parametrize(
    ("where", "words"),
    [
        (""""the body" ILIKE '%zz%' """, "too short"),
        (""""the body" LIKE '%abc%' AND id < 6400""", "had skipped 50 granules. Most of the granules that were read"),
        ("h = s.a", "against constants"),
        ("m['r'] = '7'", "not sorted"),
    ],
)
def test_where_nothing_safe_would_help_it_says_why(con, where, words):
    con.execute(TABLE.format("ReplacingMergeTree"))
    advice = advice_on(con, where)
    assert (advice.statement, words in advice.reason) == ("", True), advice.reason
