"""What someone with the file and a SQLite shell can do."""

import sqlite3
from contextlib import closing

from blake3 import blake3

from tests.support import outcome


def fill(book, count, start=0):
    return book.append([outcome(number, f"w{number}") for number in range(start, start + count)])


def attach(book, content, name="config.json"):
    """Record a source that holds `content`, and give its digest."""
    with book.transaction():
        digest = book.put_artifact(content)
        book.append({"type": "source", "name": name, "digest": digest, "artifact": digest})
    return digest


def query(path, sql, *parameters):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql, parameters).fetchall()


def unguarded(path, *statements):
    """Run statements, each SQL or (SQL, parameter…), with the triggers off, and then put the triggers back."""
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("BEGIN")
        triggers = connection.execute("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'").fetchall()
        for name, _ in triggers:
            connection.execute(f"DROP TRIGGER {name}")
        for statement in statements:
            sql, *parameters = [statement] if isinstance(statement, str) else statement
            connection.execute(sql, parameters)
        for _, sql in triggers:
            connection.execute(sql)


def rewrite(path, old, new):
    """Change some text in the events, hash them all again, and drop the projections that would give it away."""
    statements, previous = [], bytes(32)
    for position, body in query(path, "SELECT position, body FROM events ORDER BY position"):
        body = body.replace(old, new)
        previous = blake3(previous + body.encode()).digest()
        statements.append(("UPDATE events SET body = ?, hash = ? WHERE position = ?", body, previous, position))
    unguarded(path, *statements, "DROP TABLE projections")


def cut(path, last_kept):
    unguarded(path, ("DELETE FROM events WHERE position > ?", last_kept), "DROP TABLE projections")
