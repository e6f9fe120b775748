"""`harness bench`: what a step of a worker costs, by transport and image format."""
