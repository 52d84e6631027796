"""Turns a seed into a history.

A history is short, and uses only a few features, so that the steps which it does have meet each other often.
"""

import random
from dataclasses import dataclass, replace

from histories.definitions import Layout, draw_layout

# The share of histories that have each feature. The slow ones are rare.
FEATURES = {
    "alter": 0.22,
    "ttl": 0.2,
    "tokens": 0.14,
    "keys": 0.1,
    "undo": 0.1,
    "two tables": 0.07,
    "prepared": 0.05,
    "failures": 0.07,
    "sequence": 0.06,
    "vacuum": 0.06,
    "races": 0.04,
    "copies": 0.035,
    "child process": 0.04,
    "long": 0.02,
    "runs": 0.02,
    "background": 0.01,
    "remake": 0.005,
    "s3": 0.004,
    "fork": 0.002,
    "bulk": 0.0005,
}
# How often each kind of step comes: in any history, and on top of that with a feature.
WEIGHTS = {
    None: {
        "insert": 16,
        "update": 20,
        "delete": 9,
        "merge": 12,
        "optimize": 10,
        "insert_select": 2,
        "executemany": 1,
        "copy_from": 0.6,
        "clear": 2,
        "drop_part": 0.5,
        "read": 3,
        "set": 2,
        "reopen": 2,
        "check_table": 0.5,
    },
    "alter": {"alter": 45, "create": 2, "drop": 2},
    "keys": {"change_key": 35},
    "undo": {"mark": 25, "restore": 35, "read_past": 10, "alter": 6, "change_key": 4, "create": 2, "drop": 3},
    "ttl": {"ttl": 14, "optimize": 8, "set": 6},
    "tokens": {"insert": 35, "merge": 10, "clear": 16, "copy_from": 2},
    "two tables": {"insert_select": 8, "create": 2, "drop": 1},
    "prepared": {"execute_prepared": 90, "alter": 10},
    "sequence": {"draw": 10, "race_draws": 12, "insert": 10, "reopen": 5},
    "vacuum": {"vacuum": 30, "reopen": 6, "optimize": 6, "check_table": 3},
    "races": {"race": 45},
    "copies": {"backup": 14, "export": 8, "copy_database": 8},
    "runs": {"optimize": 25, "insert": 10, "look_up": 25, "race": 15, "vacuum": 10},
    "remake": {"remake": 20},
    "fork": {"fork": 25},
    "bulk": {"insert_bulk": 15},
}
# What others do while a transaction is open. "same" is its last step again, which so meets the same rows and keys.
MEANWHILE = (
    *[("any",)] * 4,
    *[("any", "any")] * 3,
    *[("same",), ("same", "optimize"), ("optimize", "any"), ("optimize", "delete"), ("insert", "optimize", "same")],
)
# These stay outside transactions, or end them.
UNTRANSACTED = {
    "reopen",
    "drop_part",
    "mark",
    "restore",
    "read_past",
    "remake",
    "race",
    "race_draws",
    "backup",
    "export",
    "copy_database",
    "fork",
    "set",
    "draw",
}
IDS_PER_STEP = 10_000


@dataclass(frozen=True)
class Step:
    kind: str
    session: str
    slot: int
    seed: int
    # How many rows it writes, if it writes new ones.
    size: int
    # These two stay as they are when other steps are taken out.
    number: int
    first_id: int


@dataclass(frozen=True)
class History:
    seed: int
    features: frozenset[str]
    # The instance that each of the sessions a, b and c is on.
    instances: tuple[str, ...]
    layouts: tuple[Layout, ...]
    steps: tuple[Step, ...]

    @property
    def store(self):
        return "s3" if "s3" in self.features else "disk"

    def traits(self):
        return {*self.features, *(layout.engine or "plain table" for layout in self.layouts)}


def draw_features(rng, always, never):
    features = ({name for name, share in FEATURES.items() if rng.random() < share} | set(always)) - set(never)
    if "fork" in features:
        features.add("sequence")
    if "runs" in features:
        features |= {"long", "vacuum"}
    # With the background on, rows must not come and go by themselves, nor files.
    if "background" in features:
        features -= {"ttl", "remake", "undo"}
    elif "vacuum" in features and rng.random() < 0.85:
        features.add("no grace")
    return frozenset(features)


def draw_instances(rng, features):
    first = rng.choice(("usual",) * 7 + ("unusual",) * 2 + ("threaded",))
    others = [rng.choice((first, first, "second", "second", "unusual")) for _ in range(rng.choice((1, 1, 1, 2)))]
    if "child process" in features:
        others[0] = "child"
    return first, *others


class Planner:
    def __init__(self, rng, features, sessions, slots, never):
        self.rng, self.sessions, self.slots = rng, sessions, slots
        self.weights = {}
        for feature, weights in WEIGHTS.items():
            if feature is None or feature in features:
                self.weights |= {kind: self.weights.get(kind, 0) + weight for kind, weight in weights.items()}
        self.weights = {kind: weight for kind, weight in self.weights.items() if kind not in never}
        self.steps = []

    def add(self, kind, session, slot=None, sizes=(1, 1, 2, 3)):
        rng, number = self.rng, len(self.steps)
        slot = rng.randrange(self.slots) if slot is None else slot
        seed, size = rng.getrandbits(32), rng.choice(sizes)
        self.steps.append(Step(kind, session, slot, seed, size, number, number * IDS_PER_STEP))

    def add_some(self, sessions, count, *, transacted=False):
        kinds = [kind for kind in self.weights if not (transacted and kind in UNTRANSACTED)]
        for kind in self.rng.choices(kinds, [self.weights[kind] for kind in kinds], k=count):
            self.add(kind, self.rng.choice(sessions))

    def add_overlap(self):
        """A transaction, and what others do before it ends. One of those may be in a transaction too."""
        rng = self.rng
        first, second, *rest = rng.sample(self.sessions, len(self.sessions))
        ending = [first]
        self.add("begin", first)
        self.add_some([first], rng.choice((1, 1, 1, 2)), transacted=True)
        last = self.steps[-1]
        if rng.random() < 0.3:
            ending.append(second)
            self.add("begin", second)
        for kind in rng.choice(MEANWHILE):
            if kind == "same":
                self.add(last.kind, second, last.slot)
                self.steps[-1] = replace(self.steps[-1], seed=last.seed)
            elif kind == "any":
                self.add_some([second, *rest], 1, transacted=second in ending)
            elif kind in self.weights:
                self.add(kind, rest[0] if rest else second, last.slot)
        self.add_some([first], rng.choice((0, 0, 0, 1)), transacted=True)
        for session in rng.sample(ending, len(ending)):
            self.add("rollback" if rng.random() < 0.06 else "commit", session)


def draw_history(seed, always=(), never=()):
    """`always` and `never` name features. `never` may name kinds of step too."""
    rng = random.Random(seed)
    features = draw_features(rng, always, never)
    instances = draw_instances(rng, features)
    layouts = tuple(draw_layout(rng, features) for _ in range(2 if "two tables" in features else 1))
    planner = Planner(rng, features, "abc"[: len(instances)], len(layouts), never)
    for slot in range(len(layouts)):
        planner.add("create", "a", slot)
        planner.add("insert", "a", slot, sizes=(2, 3, 4, 6))
    if "undo" in features:
        planner.add("mark", "a")
    for _ in range(rng.randint(6, 14) if "long" in features else 1):
        if rng.random() < 0.6:
            planner.add_some(planner.sessions, rng.choice((0, 0, 1)))
            planner.add_overlap()
            planner.add_some(planner.sessions, rng.choice((0, 0, 1)))
        else:
            planner.add_some(planner.sessions, rng.randint(3, 5))
    return History(seed, features, instances, layouts, tuple(planner.steps))
