"""The interactive shell."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

import duckdb
from prompt_toolkit import PromptSession
from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory, History, InMemoryHistory
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent

from lamella import statements
from lamella.cli.session import Session, report_error
from lamella.errors import InputError
from lamella.output import FORMATS
from lamella.quoting import identifier_if_needed

_HELP = f"""\
End a statement with ; and press Enter. Tab completes, Ctrl-R searches the history, Ctrl-C cancels, Ctrl-D leaves.
QUERY\\G          print this result vertically, a line for each value
.tables          list the tables and views
.schema TABLE    print a table's DDL
.format FORMAT   print results as {", ".join(FORMATS)}
.quit            leave"""
_LEAVE = re.compile(r"(\.?(quit|exit)|\\q)\s*;?", re.IGNORECASE)
_VERTICAL = re.compile(r"\\G;?$")
_WORD_BEFORE_CURSOR = re.compile(r"\w*$")
_CLAUSES = "PREWHERE FINAL SETTINGS ENGINE MergeTree ReplacingMergeTree OPTIMIZE GLOBAL_POINT GRANULARITY"


def run_shell(session: Session) -> None:
    keys = KeyBindings()
    keys.add("enter")(_run_or_continue)
    completer = _Completer(session.connection)
    prompt: PromptSession[str] = PromptSession(
        "lamella> ",
        prompt_continuation="     ... ",
        multiline=True,
        key_bindings=keys,
        history=_history(),
        completer=completer,
        complete_while_typing=False,
    )
    print("Lamella. End statements with a semicolon; .help lists more.")
    while True:
        try:
            text = prompt.prompt().strip()
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
        if _LEAVE.fullmatch(text):
            return
        try:
            if text.startswith("."):
                _run_command(session, text)
            elif _VERTICAL.search(text):
                _run_vertically(session, _VERTICAL.sub("", text))
            else:
                session.run_script(text)
        except (duckdb.Error, InputError, KeyboardInterrupt) as error:
            report_error(error)
        completer.forget()


def _run_command(session: Session, text: str) -> None:
    match text.rstrip(";").split(maxsplit=1):
        case [".help"]:
            print(_HELP)
        case [".tables"]:
            session.run("SHOW TABLES")
        case [".schema", table]:
            session.run(f"SHOW CREATE TABLE {table}")
        case [".format", name] if name in FORMATS:
            session.format = name
        case _:
            raise InputError(f"{text} is not a command; .help lists them")


def _run_vertically(session: Session, script: str) -> None:
    usual, session.format = session.format, "vertical"
    try:
        session.run_script(script)
    finally:
        session.format = usual


def _run_or_continue(event: KeyPressEvent) -> None:
    buffer = event.current_buffer
    text = _VERTICAL.sub(";", buffer.text.strip())
    if buffer.complete_state and buffer.complete_state.current_completion:
        buffer.complete_state = None
    elif text.startswith(".") or _LEAVE.fullmatch(text) or all(s.terminated for s in statements.split(text)):
        buffer.validate_and_handle()
    else:
        buffer.newline()


def _history() -> History:
    path = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "lamella/history"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # Statements may hold secrets.
    except OSError:
        return InMemoryHistory()
    return FileHistory(path)


class _Completer(Completer):
    """Offers tables and columns first, then keywords, functions and settings."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self._connection = connection
        self._names: list[str] | None = None
        self._built_in: list[str] = []

    def forget(self) -> None:
        self._names = None

    def get_completions(self, document: Document, complete_event: CompleteEvent) -> Iterator[Completion]:
        found = _WORD_BEFORE_CURSOR.search(document.current_line_before_cursor)
        typed = found[0] if found else ""
        with contextlib.suppress(duckdb.Error):  # As in a transaction that has failed.
            self._learn()
        words = [*map(identifier_if_needed, self._names or []), *(self._built_in if typed else [])]
        for word in dict.fromkeys(words):
            if word.lstrip('"').lower().startswith(typed.lower()) and word.isprintable():
                yield Completion(word, -len(typed))

    def _learn(self) -> None:
        if self._names is None:
            self._names = self._words(
                "SELECT unnest([table_name, column_name]) FROM duckdb_columns() WHERE NOT internal"
            )
        if not self._built_in:
            self._built_in = _CLAUSES.split() + self._words(
                "SELECT upper(keyword_name) FROM duckdb_keywords() UNION SELECT name FROM duckdb_settings() "
                "UNION SELECT function_name FROM duckdb_functions()"
            )

    def _words(self, query: str) -> list[str]:
        return sorted(word for (word,) in self._connection.execute(query).fetchall())
