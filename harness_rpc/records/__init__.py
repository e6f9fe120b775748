"""Episodes as MCAP files. Only a process that writes or reads one imports this package."""

from harness_rpc.records.layout import FORMAT_VERSION
from harness_rpc.records.reader import Record, open_record
from harness_rpc.records.sealing import add_to_record
from harness_rpc.records.steps import Attempt, Moment, Step

__all__ = [
    "FORMAT_VERSION",
    "Attempt",
    "Moment",
    "Record",
    "Step",
    "add_to_record",
    "open_record",
]
