"""What the two ends of a connection agree on, beyond the messages themselves."""
