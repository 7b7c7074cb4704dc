"""Checks a query by running it on a small database in memory. The query can only read, and only for a second."""

import sqlite3
import time
from contextlib import closing

SAMPLE = """
CREATE TABLE customers(id, name);
CREATE TABLE orders(id, customer_id, euros, status);
INSERT INTO customers VALUES (1, 'Bakery'), (2, 'Florist'), (3, 'Garage');
INSERT INTO orders VALUES (1, 1, 30, 'paid'), (2, 1, 90, 'refunded'), (3, 2, 25, 'paid'), (4, 2, 20, 'paid');
"""
EXPECTED = [("Florist", 45), ("Bakery", 30)]
READING = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)


def gives_the_right_rows(query):
    """runs on SQLite and returns the right rows"""
    deadline = time.monotonic() + 1
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(SAMPLE)
        database.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in READING else sqlite3.SQLITE_DENY)
        database.set_progress_handler(lambda: time.monotonic() > deadline, 1000)
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, 10_000)
        try:
            rows = database.execute(query).fetchmany(10)
        except sqlite3.Error as error:  # The draft's fault, so it is a reason and not a crash.
            return False, f"fails on SQLite: {error}"
    # A query that runs is half-way there. The expected rows stay unsaid, or the editor could simply select them.
    return 1 if rows == EXPECTED else 0.5, f"runs, but returns the wrong rows: {rows}"
