"""The only code that starts, confines and ends a child process."""
