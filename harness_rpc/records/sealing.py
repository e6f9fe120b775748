from harness_rpc.records.finishing import finish_file as mend  # ALIAS

__all__ = ["mend"]
