"""Google's Protobuf compiler and runtime, which share no code with the server's."""

import tempfile
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path

from confluent_kafka.schema_registry.confluent import meta_pb2
from confluent_kafka.schema_registry.confluent.type import decimal_pb2
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from grpc_tools import protoc

WELL_KNOWN = Path(str(files("grpc_tools") / "_proto"))
GOOGLE_TYPES = Path(str(files("google.type") / "date.proto")).parent


def compile_files(sources: Mapping[str, str]) -> FileDescriptorSet:
    """These files, given by their import paths, each after all that it imports."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path, text in sources.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        # Confluent's own files come only compiled.
        confluent = FileDescriptorSet()
        for module in (meta_pb2, decimal_pb2):
            module.DESCRIPTOR.CopyToProto(confluent.file.add())
        meta_pb2.DESCRIPTOR.dependencies[0].CopyToProto(confluent.file.add())
        (folder / "in").write_bytes(confluent.SerializeToString())
        flags = [
            f"--proto_path={folder}",
            f"--proto_path={WELL_KNOWN}",
            f"--proto_path=google/type={GOOGLE_TYPES}",
            f"--descriptor_set_in={folder / 'in'}",
            f"--descriptor_set_out={folder / 'out'}",
            "--include_imports",
        ]
        assert protoc.main(["protoc", *flags, *sources]) == 0, sources
        return FileDescriptorSet.FromString((folder / "out").read_bytes())


def message_class(compiled: FileDescriptorSet, name: str) -> type[Message]:
    """In a pool of its own, so that two versions of one message can be used together."""
    pool = DescriptorPool()
    for file in compiled.file:
        pool.AddSerializedFile(file.SerializeToString())
    return GetMessageClass(pool.FindMessageTypeByName(name))
