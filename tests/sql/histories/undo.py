"""Steps that remember a version of the database, and later read it or bring one of its tables back."""

from histories.instances import Failure
from histories.player import require_rows, rows_by_id
from histories.transactions import Changes, Transaction
from histories.writes import require_success


def mark(player, step, rng):
    latest = "SELECT version FROM lamella_storage() WHERE database = 'db'"
    ((version,),) = player.sessions.require(player.outside(step.session), latest)
    player.marks.append((player.sessions.place, version, player.database.tables))


def _past(player, step, rng):
    """An AT clause, and the step's table as it was then. A copy of the database has a history of its own."""
    marks = [(version, tables[step.slot]) for place, version, tables in player.marks if place == player.sessions.place]
    version, table = rng.choice(marks or [(None, None)])
    return f"AT (VERSION => {version})", table


def _was_cleaned_up(player, outcome):
    return "no grace" in player.history.features and isinstance(outcome, Failure) and "history" in str(outcome)


def read_past(player, step, rng):
    at, table = _past(player, step, rng)
    if not table:
        return
    final = table.is_replacing and rng.random() < 0.5
    sql = f"SELECT {table.definition.outputs} FROM {table.definition.name}{' FINAL' * final} {at}"
    if not _was_cleaned_up(player, outcome := player.sessions.run(player.outside(step.session), sql)):
        require_success(outcome)
        require_rows("an earlier version", table.final() if final else table.rows, rows_by_id(table, outcome))
        player.counts["steps", "AT"] += 1


def restore(player, step, rng):
    (at, table), present = _past(player, step, rng), player.database.tables[step.slot]
    if not table or (present and present.definition.name != table.definition.name):
        return
    session = player.outside(step.session)
    if _was_cleaned_up(player, outcome := player.sessions.run(session, f"RESTORE TABLE {table.definition.name} {at}")):
        return
    require_success(outcome)
    transaction = Transaction(player.database)
    rewritten = table.rows.keys() | (present.rows if present else set())
    transaction.record(step.slot, table, Changes(set(table.rows), rewritten, kinds={"recreated", "exclusive"}))
    player.database = player.database.commit(transaction)
    player.counts["steps", "RESTORE"] += 1
    player.check_committed(step.session)
