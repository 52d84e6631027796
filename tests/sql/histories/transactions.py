"""The model of a database: snapshots, and when a commit must fail, may fail, and must not."""

import itertools
from dataclasses import dataclass, field, replace

from histories.tables import PENDING, Mismatch, Table, conformed

counter = itertools.count()


@dataclass
class Changes:
    """What a transaction, or a run of upkeep, did to one table."""

    # Ids of the rows that it inserted or rewrote, and of those that it rewrote or deleted.
    written: set = field(default_factory=set)
    changed: set = field(default_factory=set)
    # Of a replacing table: the keys of the changed rows, and the group and rank of each that took its losers with it.
    keys: set = field(default_factory=set)
    displaced: set = field(default_factory=set)
    # For each row that a MERGE inserted: the columns of its ON, their values, and its id.
    upserts: set = field(default_factory=set)
    tokens: set = field(default_factory=set)
    # Ids of the rows that upkeep removed, and the group and rank of the winners among them, which had expired.
    swept: set = field(default_factory=set)
    expired: set = field(default_factory=set)
    # Any of "altered", "exclusive" (an ALTER that read or rewrote the rows), "cleared" (TRUNCATE, or a change of
    # partitions), "recreated" (CREATE, DROP or RESTORE) and "expiry".
    kinds: set = field(default_factory=set)

    def add(self, other):
        for name, values in vars(other).items():
            getattr(self, name).update(values)


class Transaction:
    def __init__(self, database):
        self.base = database.tables
        self.tables = dict(database.tables)
        self.start = len(database.log)
        self.changes = {}
        # Whether another process may have cleaned up the files of its snapshot, or those that it wrote.
        self.outlived = False
        # The upkeep that waits for its commit.
        self.deferred = []

    def record(self, slot, table, changes):
        self.tables[slot] = table
        self.changes.setdefault(slot, Changes()).add(changes)

    def write(self, slot, inserted=(), updated=(), deleted=(), *, ordered=True):
        """Takes new rows, the new values of rows, and ids."""
        table = self.tables[slot]
        named = {*deleted, *(row["id"] for row in updated)}
        changes = Changes(written={row["id"] for row in (*inserted, *updated)}, changed=named)
        gone = set(deleted)
        if table.is_replacing:
            leaving = [table.rows[number] for number in deleted]
            leaving += [table.rows[new["id"]] for new in updated if table.is_moved(table.rows[new["id"]], new)]
            gone |= table.losers_to(leaving) - named
            changes.changed = named | gone
            changes.keys = {table.key(table.rows[number]) for number in changes.changed}
            changes.displaced = {(table.group(row), table.rank(row)) for row in leaving}
        rows = {number: row for number, row in table.rows.items() if number not in gone}
        rows.update((row["id"], row) for row in (*updated, *inserted))
        places = table.places | {row["id"]: (PENDING, next(counter)) for row in inserted}
        unordered = table.unordered
        if table.is_replacing and not ordered:
            unordered |= frozenset(itertools.combinations((row["id"] for row in inserted), 2))
        self.record(slot, replace(table, rows=rows, places=places, unordered=unordered), changes)


@dataclass
class Overlap:
    """One table as a transaction began with it, as it left it, and as others have left it meanwhile."""

    base: Table | None
    view: Table | None
    latest: Table | None
    mine: Changes
    theirs: Changes

    def must_conflict(self):
        """The reason why no order of the two would give what a commit would, or why the docs promise a conflict."""
        base, view, latest, mine, theirs = self.base, self.view, self.latest, self.mine, self.theirs
        if "recreated" in mine.kinds:
            both_made = view and latest and (base is None or latest.identity != base.identity)
            return both_made and view.definition.name == latest.definition.name and "both created the table"
        i_wrote = mine.written & view.rows.keys()
        if latest is None or latest.identity != base.identity:
            return i_wrote and "the table was dropped"
        reasons = {
            "both changed a row": mine.changed & theirs.changed,
            "both changed the definition": view.definition != base.definition != latest.definition,
            "rows were written during an ALTER": "exclusive" in mine.kinds and theirs.written & latest.rows.keys(),
            "an ALTER missed these rows": "exclusive" in theirs.kinds and i_wrote,
            "both used a token": any(
                all(name in table.tokens and table.tokens[name].certain for table in (view, latest))
                for name in mine.tokens & theirs.tokens
            ),
            "both merged a new key in": self._standing(mine, view) & self._standing(theirs, latest),
            "a version that a merge dropped would come back": any(
                self._loses(base, number, theirs.displaced) or self._loses(view, number, theirs.expired)
                for number in i_wrote & theirs.swept
            ),
        }
        return next((reason for reason, holds in reasons.items() if holds), None)

    @staticmethod
    def _standing(changes, table):
        return {
            (on, values)
            for on, values, number in changes.upserts
            if number in table.rows and tuple(table.rows[number][key] for key in on) == values
        }

    @staticmethod
    def _loses(table, number, winners):
        row = table.rows[number]
        return any(table.group(row) == group and table.rank(row) < rank for group, rank in winners)

    def may_conflict(self):
        """Plain inserts conflict only with a drop or an exclusive ALTER, and a merge alone conflicts with nothing."""
        mine, theirs = self.mine, self.theirs
        if mine.kinds & {"recreated", "altered"} or theirs.kinds & {"recreated", "exclusive"}:
            return True
        i_only_inserted = not (mine.changed & self.base.rows.keys() or mine.kinds or mine.upserts)
        return any(
            (
                "altered" in theirs.kinds and not i_only_inserted,
                "cleared" in mine.kinds and ("cleared" in theirs.kinds or theirs.tokens),
                mine.tokens & theirs.tokens or (mine.tokens & self.base.tokens.keys() and "cleared" in theirs.kinds),
                mine.changed & theirs.swept and ("expiry" in theirs.kinds or mine.keys & theirs.keys),
                any(a[0] != b[0] or a[1] == b[1] for a in mine.upserts for b in theirs.upserts),
                # Once a transaction changes a row that it merged in, all of its new rows count as merged in.
                mine.upserts and any(number in theirs.changed for _, _, number in theirs.upserts),
            )
        )

    def combined(self):
        base, view, latest, mine = self.base, self.view, self.latest, self.mine
        if "recreated" in mine.kinds:
            return view
        if latest is None or latest.identity != base.identity:
            return latest
        definition = view.definition if view.definition != base.definition else latest.definition
        rows = {number: row for number, row in latest.rows.items() if number not in mine.changed}
        rows |= {number: row for number, row in view.rows.items() if number in mine.written}
        return Table(
            base.identity,
            definition,
            conformed(rows, definition.columns),
            view.places | latest.places,
            view.unordered | latest.unordered,
            self._tokens(),
        )

    def _tokens(self):
        if "cleared" not in self.mine.kinds:
            return self.latest.tokens | {name: self.view.tokens[name] for name in self.mine.tokens}
        # The rows of a token that the others used meanwhile are still there, so it must be remembered.
        theirs = {name: token for name, token in self.latest.tokens.items() if name in self.theirs.tokens}
        mine = {
            name: token
            if name in self.mine.tokens or self.latest.tokens.get(name) == token
            else replace(token, certain=False)
            for name, token in self.view.tokens.items()
        }
        return mine | theirs


@dataclass(frozen=True)
class Database:
    # By slot: a history has one or two, and each holds a table or None.
    tables: dict
    # For each commit, its changes by slot.
    log: tuple = ()

    def _overlaps(self, transaction):
        for slot, mine in transaction.changes.items():
            others = [commit[slot] for commit in self.log[transaction.start :] if slot in commit]
            if others:
                theirs = Changes()
                for changes in others:
                    theirs.add(changes)
                yield slot, Overlap(transaction.base[slot], transaction.tables[slot], self.tables[slot], mine, theirs)

    def reason_to_refuse(self, transaction):
        """Why the commit must or may fail, if it must or may."""
        overlaps = [overlap for _, overlap in self._overlaps(transaction)]
        needed = next(filter(None, (overlap.must_conflict() for overlap in overlaps)), None)
        return needed or (any(overlap.may_conflict() for overlap in overlaps) and "allowed, not needed")

    def commit(self, transaction):
        tables = self.tables | {slot: transaction.tables[slot] for slot in transaction.changes}
        for slot, overlap in self._overlaps(transaction):
            if reason := overlap.must_conflict():
                raise Mismatch(f"no conflict, though {reason}")
            tables[slot] = overlap.combined()
        for slot in transaction.changes:
            if table := tables[slot]:
                places = {
                    number: (min(commit, len(self.log)), count) for number, (commit, count) in table.places.items()
                }
                tables[slot] = replace(table, places=places)
        return Database(tables, (*self.log, transaction.changes))

    def after_drop_part(self, slot, gone):
        """Unlike a DELETE, it leaves the older versions of its rows."""
        table = self.tables[slot]
        changes = Changes(changed={row["id"] for row in gone}, kinds={"cleared"})
        if table.is_replacing:
            changes.keys = set(map(table.key, gone))
        rows = {number: row for number, row in table.rows.items() if number not in changes.changed}
        table = replace(table, rows=rows).with_doubtful_tokens()
        return Database(self.tables | {slot: table}, (*self.log, {slot: changes}))

    def after_upkeep(self, slot, gone):
        """Upkeep is free in what it removes and when, so the model takes that from Lamella, once it has judged it."""
        table = self.tables[slot]
        table.require_sound_upkeep(gone)
        changes = Changes(swept=gone)
        if any(table.has_expired(table.rows[number]) for number in gone):
            changes.kinds.add("expiry")
        if table.is_replacing:
            winners = [table.rows[number] for number in gone & table.winners()]
            changes.expired = {(table.group(row), table.rank(row)) for row in winners}
        rows = {number: row for number, row in table.rows.items() if number not in gone}
        return Database(self.tables | {slot: replace(table, rows=rows)}, (*self.log, {slot: changes}))
