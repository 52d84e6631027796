"""Random queries on a fact table `{t}` and its dimension table `d`."""

from dataclasses import dataclass

from differential.conditions import Conditions

JOINS = ("JOIN", "JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN")
FACT_SOURCES = (
    *("{t}",) * 6,
    "(SELECT * FROM {t} UNION ALL SELECT * FROM {t} WHERE id % 2 = 0)",
    "(SELECT * FROM {t} ORDER BY id LIMIT 9 OFFSET 2)",
    "(SELECT * FROM {t} QUALIFY row_number() OVER (ORDER BY id DESC) % 2 = 1)",
)
DIMENSION_FILTERS = ("true", "id < {}", "id = {}", "id % 3 = {} % 3", "id > {} + 4")


@dataclass
class Query:
    sql: str
    ordered: bool = False
    # What DuckDB is asked instead, if `sql` is in Lamella's dialect.
    plain_sql: str | None = None
    # If any, the query is prepared once and executed with each as `$1`.
    arguments: tuple[int, ...] = ()


def shown(column, expression):
    """Floats stay numbers, so the sign of a NaN does not count. All else is text, which Python takes in any range."""
    return expression if column.domain.family == "float" else f"CAST({expression} AS VARCHAR)"


class Queries:
    def __init__(self, rng, dataset):
        self.rng = rng
        self.dataset = dataset
        self.conditions = Conditions(rng, dataset)

    def draw(self):
        self.conditions.leaves.clear()
        kinds = (self._filter, self._prewhere, self._aggregate, self._top_n, self._limit, self._join)
        return self.rng.choices(kinds, weights=(52, 6, 14, 12, 2, 14))[0]()

    def changes(self):
        """Deletes and updates, which every layout and the reference get alike."""
        rng = self.rng
        statements = []
        for _ in range(rng.choice((0, 0, 1, 2))):
            where = f"({self.conditions.draw(0)}) AND id % 3 <> {rng.randrange(4)}"
            column = rng.choice(self.dataset.columns)
            value = column.draw(rng)
            # DuckDB's own tables ignore an update to an equal value, such as from 0.0 to -0.0.
            update = f"UPDATE {{t}} SET {column.name} = {value} WHERE {column.name} IS DISTINCT FROM {value} AND"
            statements.append(f"{rng.choice(('DELETE FROM {t} WHERE', update))} {where}")
        return statements

    def _outputs(self):
        column = self.rng.choice(self.dataset.columns)
        return "id" if self.rng.random() < 0.7 else f"id, {shown(column, column.name)}"

    def _where(self):
        return f" WHERE {self.conditions.draw()}" if self.rng.random() < 0.75 else ""

    def _filter(self):
        return Query(f"SELECT {self._outputs()} FROM {{t}} WHERE {self.conditions.draw()}")

    def _prewhere(self):
        head, first, second = f"SELECT {self._outputs()} FROM {{t}}", self.conditions.draw(), self.conditions.draw(0)
        return Query(f"{head} PREWHERE {first} WHERE {second}", plain_sql=f"{head} WHERE ({first}) AND ({second})")

    def _aggregate(self):
        return Query(f"SELECT {self._aggregates()} FROM {{t}}{self._where()}")

    def _aggregates(self, prefix=""):
        results = ["count(*)"]
        for column in self.rng.choices(self.dataset.ordered, k=self.rng.randint(0, 2)):
            function = self.rng.choice(("min", "max", "count"))
            call = f"{function}({prefix}{column.name})"
            if column.domain.distinct or function == "count":
                results.append(shown(column, call))
            elif column.domain.family == "float":
                results.append(f"{call} + 0")
        return ", ".join(results)

    def _top_n(self):
        rng = self.rng
        directions = ("", " DESC", " NULLS FIRST", " DESC NULLS FIRST")
        keys = [
            column.name + rng.choice(directions) for column in rng.choices(self.dataset.ordered, k=rng.randint(1, 2))
        ]
        order = ", ".join([*keys, rng.choice(("id", "id DESC"))])
        limit = f"LIMIT {rng.choice((1, 2, 5, 30))}" + rng.choice(("", "", " OFFSET 3"))
        return Query(f"SELECT {self._outputs()} FROM {{t}}{self._where()} ORDER BY {order} {limit}", ordered=True)

    def _limit(self):
        limit = f"LIMIT {self.rng.choice((0, 1, 4, 30))} OFFSET {self.rng.choice((0, 0, 3))}"
        return Query(f"SELECT count(*) FROM (SELECT id FROM {{t}}{self._where()} {limit})")

    def _join(self):
        rng = self.rng
        arguments = tuple(rng.sample(range(8), 2)) if rng.random() < 0.15 else ()
        chosen = rng.choice(DIMENSION_FILTERS[1:] if arguments else DIMENSION_FILTERS)
        dimension = f"(SELECT * FROM d WHERE {chosen.format('$1' if arguments else rng.randrange(8))})"
        columns = [self.dataset.id, *self.dataset.columns * 3]
        first, second = (column.name for column in rng.choices(columns, k=2))
        on = f"f.{first} {rng.choice(('=', '=', '=', 'IS NOT DISTINCT FROM'))} j.{first}"
        on += rng.choice(("", "", "", f" AND f.{second} = j.{second}", " AND f.id > j.id"))
        facts = f"{rng.choice(FACT_SOURCES)} f"
        where = self.conditions.draw(0, "f.") if rng.random() < 0.3 else "true"
        join = rng.choice(JOINS)
        negation = rng.choice(("", "", "NOT "))
        forms = (
            *(
                f"SELECT f.id{'' if join[:4] in ('SEMI', 'ANTI') else ', j.id'} FROM {facts} {join} {dimension} j "
                f"ON {on} WHERE {where}",
            )
            * 4,
            f"SELECT j.id FROM {dimension} j {join} {facts} ON {on}",
            f"SELECT {self._aggregates('f.')} FROM {{t}} f JOIN {dimension} j ON {on} "
            f"{join} d k ON f.{second} = k.{second}",
            f"SELECT {self._aggregates('f.')} FROM {facts} {join} {dimension} j ON {on} WHERE {where}",
            f"SELECT f.id FROM {facts} WHERE f.{first} {negation}IN (SELECT {first} FROM {dimension}) AND ({where})",
            f"SELECT f.id FROM {facts} WHERE {negation}EXISTS (FROM {dimension} j WHERE {on}) AND ({where})",
            f"SELECT f.id, f.{first} IN (SELECT {first} FROM {dimension}) FROM {facts}",
            f"SELECT count(*) FROM {facts} JOIN {dimension} j ON {on} JOIN d k ON f.{second} = k.{second}",
            f"SELECT n, j.id FROM (SELECT {first}, count(*) n FROM {facts} GROUP BY ALL) f "
            f"JOIN {dimension} j USING ({first})",
        )
        return Query(rng.choice(forms), arguments=arguments)
