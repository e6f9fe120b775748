from harness_rpc.worlds.job import TRAJECTORY, Job, named_files  # ALIAS

__all__ = ["TRAJECTORY", "Job", "named_files"]
