"""The only code that starts, confines and ends a child process.

A caller says what a child may use in a `policy.Policy`. `sandbox` holds it to that with bubblewrap,
and `containers` with Podman or Docker. Both start it through `processes`, so it ends with its
parent.
"""
