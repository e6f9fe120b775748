"""Any Gymnasium environment as a worker."""
