"""Policies: models that map observations to actions, and are loaded once for a whole run."""
