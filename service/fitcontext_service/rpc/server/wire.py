"""The types that the server parses requests with: the contract's own, but with `request_json` as bytes.

On the wire the two are the same. As a Python string, a request that holds one emoji would take four times its size.
"""

from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from fitcontext.v1 import context_service_pb2 as pb


def request_type(full_name: str) -> Any:
    contract, pool = FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb), DescriptorPool()
    [conversation] = [message for message in contract.message_type if message.name == "Conversation"]
    [field] = [field for field in conversation.field if field.name == "request_json"]
    field.type = FieldDescriptorProto.TYPE_BYTES
    pool.Add(contract)
    return GetMessageClass(pool.FindMessageTypeByName(full_name))
