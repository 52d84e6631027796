"""The logs workload: OpenTelemetry's log table, and 12 questions about its attributes and text."""

from datetime import datetime, timedelta
from pathlib import Path

from bench.workload import Workload, read_queries

_HERE = Path(__file__).parent
_SERVICES = ["gateway", "catalog", "basket", "search", "identity", "payments", "shipping", "pricing", "reviews"]
_ROUTES = ["/products", "/search", "/cart", "/login", "/account", "/orders", "/checkout", "/refunds"]


class Logs(Workload):
    prefix = "logs"
    definitions = _HERE / "tables.sql"
    tables = ("logs",)
    queries = read_queries(_HERE / "queries.sql")

    def _values(self) -> dict[str, object]:
        below, choose = self._random.randrange, self._random.choice
        start = datetime(2026, 3, 1) + timedelta(seconds=below(6 * 86400))
        ((request_id, trace_id, order_ref, pod),) = self._generator.execute(
            f"SELECT request_id_of({below(self.rows)}::BIGINT), trace_id_of({below(self.rows)}::BIGINT), "
            f"order_ref_of({below(0, self.rows, 100)}::BIGINT), pod_of('{choose(_SERVICES)}', {below(50)})"
        ).fetchall()
        return {
            "request_id": request_id,
            "user": below(self.rows // 30),
            "route": f"{choose(_ROUTES)}/v{below(1, 4)}",
            "t0": start,
            "t0_plus_1d": start + timedelta(days=1),
            "absent": f"LEVEL{below(10**6)}",
            "flag": below(2000),
            "pod": pod,
            "trace_id": trace_id,
            "order_ref": order_ref,
        }
