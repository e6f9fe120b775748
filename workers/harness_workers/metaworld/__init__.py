"""Meta-World: 50 tasks for a simulated Sawyer arm."""
