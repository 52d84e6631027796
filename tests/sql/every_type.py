"""A column of each of DuckDB's ordinary types, with its least value, its greatest, one in between, and NULL."""


def integers(bits, signed):
    low, high = (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) if signed else (0, 2**bits - 1)
    return f"'{low}'", f"'{high}'", "'7'"


MOMENTS = ("'-infinity'", "'2262-01-01 23:59:59.123456789'", "'1969-12-31 23:59:59'")
COLUMNS = {
    "BOOLEAN": ("false", "true", "true"),
    **{
        prefix + name: integers(bits, not prefix)
        for name, bits in {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64, "HUGEINT": 128}.items()
        for prefix in ("", "U")
    },
    "BIGNUM": ("'-1" + "0" * 50 + "'", "'9" + "9" * 50 + "'", "'0'"),
    "FLOAT": ("'-inf'", "'nan'", "'-0.0'"),
    "DOUBLE": ("'-inf'", "'nan'", "'5e-324'"),
    "DECIMAL(4, 1)": ("-999.9", "999.9", "0.1"),
    "DECIMAL(18, 6)": ("-999999999999.999999", "999999999999.999999", "0.000001"),
    "DECIMAL(38, 10)": ("'-" + "9" * 28 + "'", "'" + "9" * 28 + ".9999999999'", "1.5"),
    "DATE": ("'-infinity'", "'infinity'", "'0001-01-01'"),
    "TIME": ("'00:00:00'", "'24:00:00'", "'12:30:00.000001'"),
    "TIMETZ": ("'00:00:00+15:59'", "'24:00:00-15:59'", "'12:30:00+01'"),
    **dict.fromkeys(("TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP", "TIMESTAMP_NS"), MOMENTS),
    "TIMESTAMPTZ": ("'-infinity'", "'infinity'", "'2026-03-29 01:00:00+00'"),
    "INTERVAL": ("'0 seconds'", "'83 years 3 months 999 days 00:16:39.999999'", "'24 hours'"),
    "UUID": (
        "'00000000-0000-0000-0000-000000000000'",
        "'ffffffff-ffff-ffff-ffff-ffffffffffff'",
        "'80000000-0000-4000-8000-000000000001'",
    ),
    "VARCHAR": ("''", "repeat('🦆', 5000)", "'a' || chr(0) || 'it''s'"),
    "BLOB": ("''", r"'\xFF\x00\xFF'", "'plain'"),
    "BIT": ("'0'", "'111111111'", "'0101'"),
    "ENUM('low', 'it''s', 'high')": ("'low'", "'high'", "'it''s'"),
    "JSON": ("'null'", """'{"a": [1, 2.50, "é"]}'""", "'[]'"),
    "INTEGER[]": ("[]", "[1, NULL, 3]", "[NULL]"),
    "VARCHAR[][]": ("[[]]", "[['a', NULL], NULL, ['']]", "[]"),
    "DOUBLE[2]": ("[0.5, NULL]", "['nan', 'inf']", "[1, 2]"),
    "STRUCT(a INTEGER, b STRUCT(c VARCHAR[]))": ("{a: NULL, b: NULL}", "{a: 1, b: {c: ['x']}}", "{a: 2, b: {c: NULL}}"),
    "MAP(VARCHAR, DECIMAL(20, 2)[])": ("MAP {}", "MAP {'k': [1.25], '': NULL}", "MAP {'z': []}"),
    "UNION(n INTEGER, s VARCHAR)": ("union_value(n := 1)", "union_value(s := 'one')", "union_value(s := NULL)"),
}


def select_every_type():
    """Each column is named after its type."""
    rows = (
        ", ".join(f'CAST({(*values, "NULL")[row]} AS {type_}) AS "{type_}"' for type_, values in COLUMNS.items())
        for row in range(4)
    )
    return " UNION ALL ".join(f"SELECT {row}" for row in rows)
