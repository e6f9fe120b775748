"""Juniper & Rye: a small ordering site on SQLite, and tasks that are scored by its rows."""
