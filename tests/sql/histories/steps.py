"""What each kind of step does, and the playing of a whole history.

A step draws all that it needs from its own seed, and does nothing if it does not suit the state that it finds. So any
part of a history is a history too.
"""

import random
from dataclasses import replace
from pathlib import Path

from histories import copies, races, undo
from histories.alterations import Alterations, create
from histories.instances import Failure
from histories.player import Player, require_rows, rows_by_id
from histories.tables import Mismatch, Unspecified
from histories.transactions import Database, Transaction
from histories.writes import Writes

FIRST_DRAWN_ID = 10**9
# The share of changes that are checked at once. A later check finds the same faults, and shrinking checks after each.
CHECKED_AT_ONCE = 0.15
SETTINGS = (
    *(f"TimeZone = '{zone}'" for zone in ("America/Los_Angeles", "Asia/Tokyo", "Pacific/Kiritimati", "UTC")),
    *("optimize_move_to_prewhere = false", "use_primary_key = false", "use_skip_indexes = false"),
    *("enable_runtime_filters = false", "runtime_filter_mode = 'prerun'", "runtime_filter_mode = 'late'"),
)


def change(player, step, rng, statement):
    if statement:
        player.execute(step.session, statement)
        if rng.random() < CHECKED_AT_ONCE:
            player.check(step.session, step.slot, final=rng.random() < 0.4)


def write(player, step, rng):
    if not (tables := player.tables(step.session))[step.slot]:
        return create_table(player, step, rng)
    arguments = [Path(player.sessions.new_place())] if step.kind == "copy_from" else []
    return change(player, step, rng, getattr(Writes(rng, step, tables, player.history.features), step.kind)(*arguments))


def alter(player, step, rng):
    if table := player.tables(step.session)[step.slot]:
        change(player, step, rng, getattr(Alterations(rng, step, table), step.kind)())


def create_table(player, step, rng):
    old = player.tables(step.session)[step.slot]
    player.execute(step.session, create(rng, step, player.history.layouts[step.slot], old))


def begin(player, step, rng):
    if step.session not in player.transactions:
        player.beginning.add(step.session)


def read(player, step, rng):
    if table := player.tables(step.session)[step.slot]:
        key = rng.choice(("id", "k", "p", "n", "s"))
        value = rng.choice([row[key] for row in table.rows.values()] or [None])
        where = (key, value) if value is not None and rng.random() < 0.7 else None
        player.check(step.session, step.slot, final=rng.random() < 0.6, where=where)


def look_up(player, step, rng):
    """Finds each row by its id, which a run may answer for."""
    for number in list(getattr(player.tables(step.session)[step.slot], "rows", ()))[:12]:
        player.check(step.session, step.slot, final=rng.random() < 0.3, where=("id", number))
    if table := player.database.tables[step.slot]:
        runs = f"FROM lamella_files('{table.definition.name}') WHERE kind = 'point_run'"
        player.counts["steps", "lookups beside a run"] += bool(
            player.sessions.require(player.outside(step.session), runs)
        )


def change_setting(player, step, rng):
    player.sessions.require(step.session, f"SET SESSION {rng.choice(SETTINGS)}")
    player.counts["steps", "SET"] += 1


def draw(player, step, rng):
    sql = f"SELECT nextval('ids') FROM range({step.size})"
    player.note_drawn(player.sessions.require(player.outside(step.session), sql))
    player.counts["steps", "nextval"] += 1


def fork(player, step, rng):
    """The parent holds a block of the sequence's values, which the child must not use."""
    tables, session = player.database.tables, player.outside(step.session)
    if tables[step.slot] and session not in player.beginning:
        draw(player, replace(step, size=2), rng)
        player.execute(session, Writes(rng, step, tables, player.history.features).insert_numbered(), in_fork=True)
        draw(player, step, rng)
        player.counts["steps", "fork"] += 1


def vacuum(player, step, rng):
    player.sessions.require(player.outside(step.session), "VACUUM")
    instance_of = player.sessions.instance_of
    for session, transaction in player.transactions.items():
        if "no grace" in player.history.features and instance_of(session) != instance_of(step.session):
            transaction.outlived = True
    player.counts["steps", "VACUUM"] += 1


def check_table(player, step, rng):
    if table := player.database.tables[step.slot]:
        if problems := player.sessions.require(player.outside(step.session), f"CHECK TABLE {table.definition.name}"):
            raise Mismatch("CHECK TABLE found damage", problems)
        player.counts["steps", "CHECK TABLE"] += 1


def drop_part(player, step, rng):
    """The model knows no parts. It learns which rows went, and requires that they could have been the part's."""
    session, table = player.outside(step.session), player.database.tables[step.slot]
    if not table or "background" in player.history.features:
        return
    name = table.definition.name
    parts = player.sessions.require(session, f"SELECT name, rows - deleted_rows FROM lamella_parts('{name}')")
    if not parts:
        return
    part, size = rng.choice(parts)
    player.sessions.require(session, f"ALTER TABLE {name} DROP PART '{part}'")
    kept = player.read(session, table)
    gone = [row for number, row in table.rows.items() if number not in kept]
    if len(gone) != size or len(set(map(table.partition, gone))) != 1:
        raise Mismatch("DROP PART removed other rows than its part's", gone)
    player.database = player.database.after_drop_part(step.slot, gone)
    player.counts["statements", "DROP PART"] += 1


def reopen(player, step, rng):
    player.detach(player.sessions.instance_of(step.session))
    player.counts["steps", "reopening"] += 1


def start(player, session):
    if "sequence" in player.history.features:
        player.sessions.require(session, f"CREATE SEQUENCE ids START {FIRST_DRAWN_ID}")


def remake(player, step, rng):
    """Deletes the database and makes another in its place. Old connections must fail, or else use the new one."""
    sessions, features = player.sessions, player.history.features
    for session in sorted({*player.transactions, *player.beginning}):
        player.rollback(session)
    player.detach(sessions.instance_of(step.session))
    old = {sessions.instance_of(session): session for session in sessions.tokens}
    sessions.stage.remove(sessions.place)
    sessions.script.append("-- the database's files are deleted")
    player.database, player.drawn, player.backup = Database(dict.fromkeys(player.database.tables)), set(), None
    player.marks = []
    start(player, step.session)
    create_table(player, step, rng)
    for number in range(rng.randint(1, 4)):
        write(player, replace(step, kind="insert", first_id=step.first_id + 100 * (number + 1)), rng)
    for number, (instance, session) in enumerate(old.items()):
        table = player.database.tables[step.slot]
        outcome = sessions.run(session, f"SELECT {table.definition.outputs} FROM {table.definition.name}")
        if not isinstance(outcome, Failure):
            require_rows("an old connection's table", table.rows, rows_by_id(table, outcome))
        late = replace(step, first_id=step.first_id + 1000 * (number + 1))
        insert = Writes(rng, late, player.database.tables, features - {"tokens", "failures"}).insert_values()
        if sessions.tokens[session] is None and not isinstance(outcome := sessions.run(session, insert.sql), Failure):
            transaction = Transaction(player.database)
            insert.apply(transaction, player.reference, outcome)
            player.database = player.database.commit(transaction)
        player.detach(instance)
    player.counts["steps", "deleting and remaking the database"] += 1


ACTIONS = {
    **dict.fromkeys(("insert", "insert_select", "insert_bulk", "executemany", "copy_from"), write),
    **dict.fromkeys(("update", "delete", "merge", "execute_prepared"), write),
    **dict.fromkeys(("alter", "change_key", "ttl", "optimize", "clear", "drop"), alter),
    "create": create_table,
    "begin": begin,
    "commit": lambda player, step, rng: player.commit(step.session),
    "rollback": lambda player, step, rng: player.rollback(step.session),
    "read": read,
    "look_up": look_up,
    "set": change_setting,
    "draw": draw,
    "fork": fork,
    "vacuum": vacuum,
    "check_table": check_table,
    "drop_part": drop_part,
    "reopen": reopen,
    "remake": remake,
    "race": races.race,
    "race_draws": races.race_draws,
    "mark": undo.mark,
    "read_past": undo.read_past,
    "restore": undo.restore,
    "backup": copies.backup,
    "export": copies.export,
    "copy_database": copies.copy_database,
}


def play_steps(player, *, check_each):
    history = player.history
    start(player, "a")
    for step in history.steps:
        ACTIONS[step.kind](player, step, random.Random(step.seed))
        player.counts["totals", "steps"] += 1
        if check_each:
            mark = len(player.sessions.script)
            player.check_committed(step.session)
            if step.session in player.transactions:
                player.check(step.session, step.slot, final=False)
                player.check(step.session, step.slot, final=True)
            player.sessions.forget_reads_since(mark)
    player.check_committed("abc"[history.seed % len(history.instances)])


def play(stage, history, *, check_each=False):
    """Returns what was counted. Raises a Mismatch, whose `script` has the statements that led to it."""
    player = Player(stage, history)
    try:
        try:
            play_steps(player, check_each=check_each)
        except Unspecified:
            player.counts["totals", "ended where two results are right"] += 1
        player.sessions.close()
    except Mismatch as mismatch:
        mismatch.script = list(player.sessions.script)
        player.sessions.abandon()
        raise
    finally:
        player.sessions.remove_places()
    player.counts["totals", "histories"] += 1
    for trait in history.traits():
        player.counts["histories", trait] += 1
    return player.counts
