"""A short run of the model test, and proof that it notices a wrong write and shrinks it."""

from collections import Counter

import pytest

from histories.instances import Instance
from histories.plan import draw_history
from histories.sessions import Stage
from histories.shrink import failure_of, report, shrink
from histories.steps import play
from histories.tables import Mismatch


@pytest.fixture(scope="module")
def stage():
    with Stage() as stage:
        yield stage


def play_all(stage, count, always=(), never=("s3",)):
    counts = Counter()
    for seed in range(count):
        history = draw_history(seed, always, never)
        try:
            counts.update(play(stage, history))
        except Mismatch as mismatch:
            pytest.fail(report(*shrink(stage, history, mismatch)), pytrace=False)
    return counts


def test_random_histories_agree_with_the_model(stage):
    counts = play_all(stage, 600)
    assert counts["totals", "ended where two results are right"] < 12
    assert counts["conflicts", "both changed a row"] > 10
    assert counts["transactions", "committed after another's change"] > 50
    assert counts["outcomes", "rows that upkeep removed"] > 50
    assert counts["outcomes", "skipped for its token"] > 10


@pytest.mark.parametrize(
    ("features", "count", "step"),
    [
        ("copies", 40, "BACKUP"),
        ("races, child process", 40, "races"),
        ("runs", 40, "lookups beside a run"),
        ("undo, keys", 60, "RESTORE"),
        ("fork", 8, "fork"),
        ("remake", 15, "deleting and remaking the database"),
        ("vacuum, long", 5, "VACUUM"),
    ],
)
def test_histories_with_a_rare_feature_agree(stage, features, count, step):
    assert play_all(stage, count, features.split(", "))["steps", step] > 0


def test_histories_on_s3_agree(minio):
    with Stage(minio.port) as stage:
        assert play_all(stage, 12, always=["s3"], never=())["histories", "s3"] == 12


def test_a_delete_that_misses_rows_is_caught_and_shrunk(stage, monkeypatch):
    run = Instance.run

    def run_wrongly(self, session, sql, parameters=None):
        if sql.startswith("DELETE"):
            sql = sql.replace(" WHERE ", " WHERE k IS DISTINCT FROM 1 AND ")
        return run(self, session, sql, parameters)

    monkeypatch.setattr(Instance, "run", run_wrongly)
    histories = (draw_history(seed, never=("s3", "alter", "races")) for seed in range(300))
    history, mismatch = next((h, found) for h in histories if (found := failure_of(stage, h, check_each=False)))
    shrunk, mismatch = shrink(stage, history, mismatch)
    assert len(shrunk.steps) <= 3 < len(history.steps)
    assert "DELETE FROM t" in report(shrunk, mismatch)
