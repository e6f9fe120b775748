"""The schemas that a record carries, so that any MCAP tool can decode it."""

from functools import cache
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

from harness_rpc.v1.record_pb2 import RecordedPreview


@cache
def schema_of(message: Any) -> tuple[str, bytes]:
    """A message class's name, and a descriptor set that holds only what it uses."""
    root = message.DESCRIPTOR
    files: dict[str, FileDescriptorProto] = {}
    for used in _used_by(root, {}).values():
        if used.containing_type:
            continue
        package = used.file.package
        if package not in files:
            name = f"{package}.proto" if package == root.file.package else used.file.name
            files[package] = FileDescriptorProto(name=name, package=package, syntax="proto3")
        file = files[package]
        siblings = file.message_type if hasattr(used, "fields") else file.enum_type
        used.CopyToProto(siblings.add())
    ours = files.pop(root.file.package)
    ours.dependency.extend(file.name for file in files.values())
    if message is RecordedPreview:
        ours.name, ours.package = "foxglove/CompressedImage.proto", "foxglove"
        ours.message_type[0].name = "CompressedImage"
    described = FileDescriptorSet(file=[*files.values(), ours])
    return f"{ours.package}.{ours.message_type[0].name}", described.SerializeToString()


def _used_by(descriptor: Any, found: dict[str, Any]) -> dict[str, Any]:
    if descriptor is not None and descriptor.full_name not in found:
        found[descriptor.full_name] = descriptor
        _used_by(descriptor.containing_type, found)
        for field in getattr(descriptor, "fields", ()):
            _used_by(field.message_type or field.enum_type, found)
    return found
