"""A desk arm with a gripper, and four seeded tasks on its table."""
