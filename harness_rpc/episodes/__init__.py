"""Resets a worker, hands out the agent's handle and scores the episode.

`session.EpisodeSession` does this for runs, `harness watch`, `harness check`, `harness mcp` and
`tasks.Client`. Nothing is imported here, so that reading a summary does not load the client.
"""
