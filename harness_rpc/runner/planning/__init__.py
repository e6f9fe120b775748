"""What a run would do: its tasks, its agent and its slots."""
