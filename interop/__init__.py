"""Checks against outside packages that are too heavy for the tests. `make interop` runs them.

A check is one module, `NAME.py`, which fails by raising. It lists its packages in a tuple
`REQUIREMENTS`, which may name this project's extras as ".[gym]", and it runs from the repository's
root in an environment of its own, `.venv/interop-NAME`. A module that begins with `_` is no check.
"""
