"""A model test of histories: random writes by several sessions, held against plain DuckDB and a small model.

A seed gives a history (plan.py), which is a list of steps. Each step (steps.py, copies.py, undo.py) draws a statement
(writes.py, alterations.py) and sends it to one session (sessions.py). DuckDB without Lamella says which rows the
statement names and what it makes of them (reference.py). The model adds what DuckDB's tables lack: replacing, expiry
and tokens (tables.py), and the rules for commits that overlap (transactions.py). player.py compares, and shrink.py
cuts a history that fails down to the steps that matter.
"""
