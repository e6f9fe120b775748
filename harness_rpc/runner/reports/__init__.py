"""What runs scored, as data and as text."""
