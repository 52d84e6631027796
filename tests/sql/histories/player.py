"""Sends statements to Lamella and to the model, and compares what they do."""

from collections import Counter

from histories.alterations import Upkeep
from histories.instances import Failure
from histories.sessions import Sessions
from histories.tables import Mismatch
from histories.transactions import Database, Transaction
from histories.writes import require_success


def rows_by_id(table, result):
    keys = [column.key for column in table.definition.columns]
    rows = {values[0]: dict(zip(keys, values, strict=True)) for values in result}
    if len(rows) < len(result):
        doubled = {number for number, times in Counter(values[0] for values in result).items() if times > 1}
        raise Mismatch("rows are doubled", [values for values in result if values[0] in doubled][:10])
    return rows


def require_rows(what, expected, actual):
    if expected != actual:
        missing = [row for number, row in sorted(expected.items()) if actual.get(number) != row]
        extra = [row for number, row in sorted(actual.items()) if expected.get(number) != row]
        raise Mismatch(
            f"{what} differs", f"\n--   only in the model: {missing[:8]}\n--   only in Lamella:   {extra[:8]}"
        )


class Player:
    def __init__(self, stage, history):
        self.history = history
        self.reference = stage.reference
        self.sessions = Sessions(stage, history)
        self.database = Database(dict.fromkeys(range(len(history.layouts))))
        # The sessions that are in a transaction, and those whose next statement will begin one.
        self.transactions = {}
        self.beginning = set()
        # The values that the sequence has given.
        self.drawn = set()
        self.backup = None
        # For each version that a step has remembered: the database's place, the version, and its tables.
        self.marks = []
        self.counts = Counter()

    def tables(self, session):
        """What the session sees."""
        return (self.transactions.get(session) or self.database).tables

    def enter(self, session):
        """The transaction of the session's next statement. A snapshot is taken at the first statement, not at BEGIN."""
        if session in self.beginning:
            self.beginning.remove(session)
            self.sessions.require(session, "BEGIN")
            self.transactions[session] = Transaction(self.database)
            self.counts["transactions", "begun"] += 1
        return self.transactions.get(session) or Transaction(self.database)

    def outside(self, session):
        """The session, or a connection beside it if it is in a transaction."""
        return session + "2" if session in self.transactions else session

    def prepare(self, session, statement):
        if statement.inserts:
            self.sessions.set_token(session, statement.token)
        self.counts["statements", statement.label] += 1

    def execute(self, session, statement, *, in_fork=False):
        transaction = self.enter(session)
        self.prepare(session, statement)
        if in_fork:
            outcome = self.sessions.run_in_fork(session, statement.sql)
        elif statement.prepared:
            outcome = self.sessions.run_prepared(session, statement.prepared, statement.sql)
        else:
            outcome = self.sessions.run(session, statement.sql, statement.parameters)
        if self._has_outlived(session, outcome) or self._lost_its_table(session, statement, outcome):
            return
        if statement.result == "ids" and not isinstance(outcome, Failure):
            self.note_drawn(outcome)
        statement.apply(transaction, self.reference, outcome)
        if isinstance(outcome, Failure):
            self.counts["outcomes", "refused as by DuckDB"] += 1
            self.rollback(session)
            return
        if statement.token:
            self.counts["outcomes", "skipped for its token" if statement.skipped else "run with a token"] += 1
        if statement.skipped and not any(
            "token" in text for (text,) in self.sessions.require(session, "FROM lamella_notices()")
        ):
            raise Mismatch("a skipped statement did not say so")
        if session not in self.transactions:
            self.database = self.database.commit(transaction)
        if statement.upkeep and session in self.transactions:
            # It runs now if the transaction has changed nothing, and else after the commit.
            self.follow(session, Upkeep(statement.slot))
            transaction.deferred.append(statement.slot)
        elif statement.upkeep:
            self.follow(session, statement.upkeep)
        self.require_known_order(session)

    def require_known_order(self, session):
        for table in self.tables(session).values():
            if table:
                table.require_known_order()

    def _lost_its_table(self, session, statement, outcome):
        """Upkeep works on the latest commit, so in a transaction it conflicts with another's DROP or REPLACE."""
        transaction = self.transactions.get(session)
        if not (transaction and statement.upkeep and isinstance(outcome, Failure) and outcome.is_conflict):
            return False
        base, latest = transaction.base[statement.slot], self.database.tables[statement.slot]
        if not base or (latest and latest.identity == base.identity):
            return False
        self.counts["conflicts", "the table was dropped"] += 1
        self.rollback(session)
        return True

    def _has_outlived(self, session, outcome):
        """A transaction that outlives the grace period may fail, but never gives a wrong answer."""
        transaction = self.transactions.get(session)
        if not (transaction and transaction.outlived and isinstance(outcome, Failure)):
            return False
        self.counts["outcomes", "outlived the grace period"] += 1
        self.rollback(session)
        return True

    def note_drawn(self, outcome):
        for (value,) in outcome:
            if value in self.drawn:
                raise Mismatch("a sequence gave a value twice", value)
            self.drawn.add(value)
            self.counts["outcomes", "values of a sequence"] += 1

    def rollback(self, session):
        self.beginning.discard(session)
        if self.transactions.pop(session, None):
            self.sessions.require(session, "ROLLBACK")
            self.counts["transactions", "rolled back"] += 1

    def commit(self, session):
        self.beginning.discard(session)
        if not (transaction := self.transactions.pop(session, None)):
            return
        outcome = self.sessions.run(session, "COMMIT")
        if isinstance(outcome, Failure):
            reason = self.database.reason_to_refuse(transaction) or (
                transaction.outlived and "it outlived the grace period"
            )
            if not reason or not (outcome.is_conflict or transaction.outlived):
                raise Mismatch("a commit failed without cause", outcome)
            self.counts["conflicts", reason] += 1
            return
        overtaken = [commit for commit in self.database.log[transaction.start :] if commit.keys() & transaction.changes]
        self.counts["transactions", "committed after another's change" if overtaken else "committed"] += 1
        self.database = self.database.commit(transaction)
        # A rewritten row that upkeep has removed meanwhile may come back, if upkeep may remove it again.
        swept = {slot for commit in overtaken for slot, changes in commit.items() if changes.swept}
        self.require_known_order(session)
        for slot in sorted(swept.union(transaction.deferred)):
            self.follow(session, Upkeep(slot))

    def read(self, session, table, clauses="", catalog=""):
        """None if the session's transaction has outlived its snapshot."""
        definition = table.definition
        outcome = self.sessions.run(session, f"SELECT {definition.outputs} FROM {catalog}{definition.name}{clauses}")
        if self._has_outlived(session, outcome):
            return None
        require_success(outcome)
        self.counts["checks", "with FINAL" if "FINAL" in clauses else "without FINAL"] += 1
        return rows_by_id(table, outcome)

    def follow(self, session, upkeep):
        """Learns which rows the upkeep has removed, and judges that."""
        if not (table := self.database.tables[upkeep.slot]):
            return
        rows = self.read(self.outside(session), table)
        require_rows(
            "the table after upkeep", {number: table.rows.get(number) for number in rows.keys() & table.rows}, rows
        )
        gone = table.rows.keys() - rows.keys()
        self.database = self.database.after_upkeep(upkeep.slot, gone)
        self.counts["outcomes", "rows that upkeep removed"] += len(gone)
        if overdue := upkeep.overdue(self.database.tables[upkeep.slot]):
            raise Mismatch("upkeep left rows that it must remove", overdue[:8])

    def check(self, session, slot, *, final, where=None):
        """Compares what the session sees. `where` is a column's key and a value."""
        self.enter(session)
        if not (table := self.tables(session)[slot]):
            return
        final = final and table.is_replacing
        expected, clauses = (table.final(), " FINAL") if final else (table.rows, "")
        if where:
            column, value = table.definition.column(where[0]), where[1]
            expected = {number: row for number, row in expected.items() if row[column.key] == value}
            clauses += f" WHERE {column.name} = {column.literal(value)}"
        if (actual := self.read(session, table, clauses)) is not None:
            require_rows("FINAL" if final else "the table", expected, actual)

    def check_committed(self, session, catalog=""):
        """Compares all of the database, or of a copy of it that is attached as `catalog`."""
        session = self.outside(session)
        for table in filter(None, self.database.tables.values()):
            require_rows("the table", table.rows, self.read(session, table, "", catalog))
            if table.is_replacing:
                require_rows("FINAL", table.final(), self.read(session, table, " FINAL", catalog))

    def detach(self, instance):
        """Open transactions there are lost."""
        for session in [session for session in self.transactions if self.sessions.instance_of(session) == instance]:
            del self.transactions[session]
            self.counts["transactions", "lost with their connection"] += 1
        self.sessions.detach(instance)
