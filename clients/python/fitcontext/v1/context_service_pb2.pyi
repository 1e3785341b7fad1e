from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Format(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    FORMAT_UNSPECIFIED: _ClassVar[Format]
    FORMAT_TYPED: _ClassVar[Format]
    FORMAT_OPENAI_CHAT: _ClassVar[Format]
    FORMAT_OPENAI_RESPONSES: _ClassVar[Format]
    FORMAT_ANTHROPIC: _ClassVar[Format]
    FORMAT_GEMINI: _ClassVar[Format]
    FORMAT_BEDROCK: _ClassVar[Format]

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROLE_UNSPECIFIED: _ClassVar[Role]
    ROLE_SYSTEM: _ClassVar[Role]
    ROLE_USER: _ClassVar[Role]
    ROLE_ASSISTANT: _ClassVar[Role]
    ROLE_TOOL: _ClassVar[Role]

class Preset(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    PRESET_UNSPECIFIED: _ClassVar[Preset]
    PRESET_STABLE: _ClassVar[Preset]
    PRESET_CLASSIC: _ClassVar[Preset]

class Stage(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STAGE_UNSPECIFIED: _ClassVar[Stage]
    STAGE_NONE: _ClassVar[Stage]
    STAGE_CLEAR_TOOL_RESULTS: _ClassVar[Stage]
    STAGE_KEEP_TURNS: _ClassVar[Stage]
    STAGE_KEEP_ROUNDS: _ClassVar[Stage]
    STAGE_TRUNCATE: _ClassVar[Stage]

class CursorStatus(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CURSOR_STATUS_UNSPECIFIED: _ClassVar[CursorStatus]
    CURSOR_STATUS_USED: _ClassVar[CursorStatus]
    CURSOR_STATUS_ABSENT: _ClassVar[CursorStatus]
    CURSOR_STATUS_MISMATCH: _ClassVar[CursorStatus]

class ErrorKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_KIND_UNSPECIFIED: _ClassVar[ErrorKind]
    ERROR_KIND_CONTEXT_OVERFLOW: _ClassVar[ErrorKind]
    ERROR_KIND_INVALID_REQUEST: _ClassVar[ErrorKind]
    ERROR_KIND_RATE_LIMITED: _ClassVar[ErrorKind]
    ERROR_KIND_TRANSIENT: _ClassVar[ErrorKind]
    ERROR_KIND_AUTH: _ClassVar[ErrorKind]
    ERROR_KIND_QUOTA: _ClassVar[ErrorKind]
    ERROR_KIND_UNKNOWN: _ClassVar[ErrorKind]

class ErrorReason(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ERROR_REASON_UNSPECIFIED: _ClassVar[ErrorReason]
    ERROR_REASON_CONTEXT_TOO_LONG: _ClassVar[ErrorReason]
    ERROR_REASON_HISTORY_ON_SERVER: _ClassVar[ErrorReason]
    ERROR_REASON_WRONG_FORMAT: _ClassVar[ErrorReason]
    ERROR_REASON_MALFORMED: _ClassVar[ErrorReason]
    ERROR_REASON_LIMIT_EXCEEDED: _ClassVar[ErrorReason]
    ERROR_REASON_INVALID_POLICY: _ClassVar[ErrorReason]
    ERROR_REASON_UNKNOWN_TOKENIZER: _ClassVar[ErrorReason]
    ERROR_REASON_UNAUTHENTICATED: _ClassVar[ErrorReason]
    ERROR_REASON_OVERLOADED: _ClassVar[ErrorReason]
    ERROR_REASON_INTERNAL: _ClassVar[ErrorReason]
FORMAT_UNSPECIFIED: Format
FORMAT_TYPED: Format
FORMAT_OPENAI_CHAT: Format
FORMAT_OPENAI_RESPONSES: Format
FORMAT_ANTHROPIC: Format
FORMAT_GEMINI: Format
FORMAT_BEDROCK: Format
ROLE_UNSPECIFIED: Role
ROLE_SYSTEM: Role
ROLE_USER: Role
ROLE_ASSISTANT: Role
ROLE_TOOL: Role
PRESET_UNSPECIFIED: Preset
PRESET_STABLE: Preset
PRESET_CLASSIC: Preset
STAGE_UNSPECIFIED: Stage
STAGE_NONE: Stage
STAGE_CLEAR_TOOL_RESULTS: Stage
STAGE_KEEP_TURNS: Stage
STAGE_KEEP_ROUNDS: Stage
STAGE_TRUNCATE: Stage
CURSOR_STATUS_UNSPECIFIED: CursorStatus
CURSOR_STATUS_USED: CursorStatus
CURSOR_STATUS_ABSENT: CursorStatus
CURSOR_STATUS_MISMATCH: CursorStatus
ERROR_KIND_UNSPECIFIED: ErrorKind
ERROR_KIND_CONTEXT_OVERFLOW: ErrorKind
ERROR_KIND_INVALID_REQUEST: ErrorKind
ERROR_KIND_RATE_LIMITED: ErrorKind
ERROR_KIND_TRANSIENT: ErrorKind
ERROR_KIND_AUTH: ErrorKind
ERROR_KIND_QUOTA: ErrorKind
ERROR_KIND_UNKNOWN: ErrorKind
ERROR_REASON_UNSPECIFIED: ErrorReason
ERROR_REASON_CONTEXT_TOO_LONG: ErrorReason
ERROR_REASON_HISTORY_ON_SERVER: ErrorReason
ERROR_REASON_WRONG_FORMAT: ErrorReason
ERROR_REASON_MALFORMED: ErrorReason
ERROR_REASON_LIMIT_EXCEEDED: ErrorReason
ERROR_REASON_INVALID_POLICY: ErrorReason
ERROR_REASON_UNKNOWN_TOKENIZER: ErrorReason
ERROR_REASON_UNAUTHENTICATED: ErrorReason
ERROR_REASON_OVERLOADED: ErrorReason
ERROR_REASON_INTERNAL: ErrorReason

class FitContextRequest(_message.Message):
    __slots__ = ("conversation", "budget", "policy", "cursor", "last_usage_json", "last_input_tokens", "last_overflow_text", "held_edit_ids")
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    LAST_USAGE_JSON_FIELD_NUMBER: _ClassVar[int]
    LAST_INPUT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    LAST_OVERFLOW_TEXT_FIELD_NUMBER: _ClassVar[int]
    HELD_EDIT_IDS_FIELD_NUMBER: _ClassVar[int]
    conversation: Conversation
    budget: int
    policy: Policy
    cursor: str
    last_usage_json: str
    last_input_tokens: int
    last_overflow_text: str
    held_edit_ids: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, conversation: _Optional[_Union[Conversation, _Mapping]] = ..., budget: _Optional[int] = ..., policy: _Optional[_Union[Policy, _Mapping]] = ..., cursor: _Optional[str] = ..., last_usage_json: _Optional[str] = ..., last_input_tokens: _Optional[int] = ..., last_overflow_text: _Optional[str] = ..., held_edit_ids: _Optional[_Iterable[str]] = ...) -> None: ...

class FitContextResponse(_message.Message):
    __slots__ = ("fit", "bodies_needed", "digests")
    FIT_FIELD_NUMBER: _ClassVar[int]
    BODIES_NEEDED_FIELD_NUMBER: _ClassVar[int]
    DIGESTS_FIELD_NUMBER: _ClassVar[int]
    fit: Fit
    bodies_needed: BodiesNeeded
    digests: Digests
    def __init__(self, fit: _Optional[_Union[Fit, _Mapping]] = ..., bodies_needed: _Optional[_Union[BodiesNeeded, _Mapping]] = ..., digests: _Optional[_Union[Digests, _Mapping]] = ...) -> None: ...

class Digests(_message.Message):
    __slots__ = ("entries", "envelope")
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    ENVELOPE_FIELD_NUMBER: _ClassVar[int]
    entries: bytes
    envelope: bytes
    def __init__(self, entries: _Optional[bytes] = ..., envelope: _Optional[bytes] = ...) -> None: ...

class BodiesNeeded(_message.Message):
    __slots__ = ("indexes", "envelope")
    INDEXES_FIELD_NUMBER: _ClassVar[int]
    ENVELOPE_FIELD_NUMBER: _ClassVar[int]
    indexes: _containers.RepeatedScalarFieldContainer[int]
    envelope: bool
    def __init__(self, indexes: _Optional[_Iterable[int]] = ..., envelope: _Optional[bool] = ...) -> None: ...

class Fit(_message.Message):
    __slots__ = ("request_json", "view", "edit_ids", "envelope_edit", "new_edits", "stage", "tokens", "tokens_before", "cleared_indexes", "shortened_indexes", "dropped_ranges", "prefix_changed", "cache_hit_count", "cursor", "cursor_status", "agent_notice")
    REQUEST_JSON_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    EDIT_IDS_FIELD_NUMBER: _ClassVar[int]
    ENVELOPE_EDIT_FIELD_NUMBER: _ClassVar[int]
    NEW_EDITS_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOKENS_BEFORE_FIELD_NUMBER: _ClassVar[int]
    CLEARED_INDEXES_FIELD_NUMBER: _ClassVar[int]
    SHORTENED_INDEXES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_RANGES_FIELD_NUMBER: _ClassVar[int]
    PREFIX_CHANGED_FIELD_NUMBER: _ClassVar[int]
    CACHE_HIT_COUNT_FIELD_NUMBER: _ClassVar[int]
    CURSOR_FIELD_NUMBER: _ClassVar[int]
    CURSOR_STATUS_FIELD_NUMBER: _ClassVar[int]
    AGENT_NOTICE_FIELD_NUMBER: _ClassVar[int]
    request_json: str
    view: _containers.RepeatedScalarFieldContainer[int]
    edit_ids: _containers.RepeatedScalarFieldContainer[str]
    envelope_edit: EnvelopeEdit
    new_edits: _containers.RepeatedCompositeFieldContainer[Edit]
    stage: Stage
    tokens: int
    tokens_before: int
    cleared_indexes: _containers.RepeatedScalarFieldContainer[int]
    shortened_indexes: _containers.RepeatedScalarFieldContainer[int]
    dropped_ranges: _containers.RepeatedCompositeFieldContainer[Range]
    prefix_changed: bool
    cache_hit_count: int
    cursor: str
    cursor_status: CursorStatus
    agent_notice: str
    def __init__(self, request_json: _Optional[str] = ..., view: _Optional[_Iterable[int]] = ..., edit_ids: _Optional[_Iterable[str]] = ..., envelope_edit: _Optional[_Union[EnvelopeEdit, _Mapping]] = ..., new_edits: _Optional[_Iterable[_Union[Edit, _Mapping]]] = ..., stage: _Optional[_Union[Stage, str]] = ..., tokens: _Optional[int] = ..., tokens_before: _Optional[int] = ..., cleared_indexes: _Optional[_Iterable[int]] = ..., shortened_indexes: _Optional[_Iterable[int]] = ..., dropped_ranges: _Optional[_Iterable[_Union[Range, _Mapping]]] = ..., prefix_changed: _Optional[bool] = ..., cache_hit_count: _Optional[int] = ..., cursor: _Optional[str] = ..., cursor_status: _Optional[_Union[CursorStatus, str]] = ..., agent_notice: _Optional[str] = ...) -> None: ...

class Range(_message.Message):
    __slots__ = ("start", "end")
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    start: int
    end: int
    def __init__(self, start: _Optional[int] = ..., end: _Optional[int] = ...) -> None: ...

class Edit(_message.Message):
    __slots__ = ("id", "json", "message", "source_indexes")
    ID_FIELD_NUMBER: _ClassVar[int]
    JSON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_INDEXES_FIELD_NUMBER: _ClassVar[int]
    id: str
    json: bytes
    message: Message
    source_indexes: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, id: _Optional[str] = ..., json: _Optional[bytes] = ..., message: _Optional[_Union[Message, _Mapping]] = ..., source_indexes: _Optional[_Iterable[int]] = ...) -> None: ...

class EnvelopeEdit(_message.Message):
    __slots__ = ("path", "id")
    PATH_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    path: _containers.RepeatedScalarFieldContainer[str]
    id: str
    def __init__(self, path: _Optional[_Iterable[str]] = ..., id: _Optional[str] = ...) -> None: ...

class Conversation(_message.Message):
    __slots__ = ("format", "request_json", "envelope", "envelope_sha256", "entries", "model", "tokenizer", "reasoning_bound", "tools")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    REQUEST_JSON_FIELD_NUMBER: _ClassVar[int]
    ENVELOPE_FIELD_NUMBER: _ClassVar[int]
    ENVELOPE_SHA256_FIELD_NUMBER: _ClassVar[int]
    ENTRIES_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    REASONING_BOUND_FIELD_NUMBER: _ClassVar[int]
    TOOLS_FIELD_NUMBER: _ClassVar[int]
    format: Format
    request_json: str
    envelope: bytes
    envelope_sha256: bytes
    entries: _containers.RepeatedCompositeFieldContainer[Entry]
    model: str
    tokenizer: str
    reasoning_bound: bool
    tools: _containers.RepeatedCompositeFieldContainer[ToolDefinition]
    def __init__(self, format: _Optional[_Union[Format, str]] = ..., request_json: _Optional[str] = ..., envelope: _Optional[bytes] = ..., envelope_sha256: _Optional[bytes] = ..., entries: _Optional[_Iterable[_Union[Entry, _Mapping]]] = ..., model: _Optional[str] = ..., tokenizer: _Optional[str] = ..., reasoning_bound: _Optional[bool] = ..., tools: _Optional[_Iterable[_Union[ToolDefinition, _Mapping]]] = ...) -> None: ...

class Entry(_message.Message):
    __slots__ = ("json", "message", "sha256")
    JSON_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    SHA256_FIELD_NUMBER: _ClassVar[int]
    json: bytes
    message: Message
    sha256: bytes
    def __init__(self, json: _Optional[bytes] = ..., message: _Optional[_Union[Message, _Mapping]] = ..., sha256: _Optional[bytes] = ...) -> None: ...

class ToolDefinition(_message.Message):
    __slots__ = ("name", "description", "parameters_json")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DESCRIPTION_FIELD_NUMBER: _ClassVar[int]
    PARAMETERS_JSON_FIELD_NUMBER: _ClassVar[int]
    name: str
    description: str
    parameters_json: str
    def __init__(self, name: _Optional[str] = ..., description: _Optional[str] = ..., parameters_json: _Optional[str] = ...) -> None: ...

class Message(_message.Message):
    __slots__ = ("role", "parts", "pinned")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    PINNED_FIELD_NUMBER: _ClassVar[int]
    role: Role
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    pinned: bool
    def __init__(self, role: _Optional[_Union[Role, str]] = ..., parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., pinned: _Optional[bool] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("text", "tool_call", "tool_result", "media", "reasoning", "extra")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    TOOL_CALL_FIELD_NUMBER: _ClassVar[int]
    TOOL_RESULT_FIELD_NUMBER: _ClassVar[int]
    MEDIA_FIELD_NUMBER: _ClassVar[int]
    REASONING_FIELD_NUMBER: _ClassVar[int]
    EXTRA_FIELD_NUMBER: _ClassVar[int]
    text: str
    tool_call: ToolCall
    tool_result: ToolResult
    media: Media
    reasoning: Reasoning
    extra: bytes
    def __init__(self, text: _Optional[str] = ..., tool_call: _Optional[_Union[ToolCall, _Mapping]] = ..., tool_result: _Optional[_Union[ToolResult, _Mapping]] = ..., media: _Optional[_Union[Media, _Mapping]] = ..., reasoning: _Optional[_Union[Reasoning, _Mapping]] = ..., extra: _Optional[bytes] = ...) -> None: ...

class ToolCall(_message.Message):
    __slots__ = ("id", "name", "arguments_json")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_JSON_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    arguments_json: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., arguments_json: _Optional[str] = ...) -> None: ...

class ToolResult(_message.Message):
    __slots__ = ("call_id", "parts", "is_error")
    CALL_ID_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    IS_ERROR_FIELD_NUMBER: _ClassVar[int]
    call_id: str
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    is_error: bool
    def __init__(self, call_id: _Optional[str] = ..., parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ..., is_error: _Optional[bool] = ...) -> None: ...

class Reasoning(_message.Message):
    __slots__ = ("text", "signature")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    SIGNATURE_FIELD_NUMBER: _ClassVar[int]
    text: str
    signature: bytes
    def __init__(self, text: _Optional[str] = ..., signature: _Optional[bytes] = ...) -> None: ...

class Media(_message.Message):
    __slots__ = ("mime_type", "data", "uri", "tokens", "detail")
    MIME_TYPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    URI_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    mime_type: str
    data: bytes
    uri: str
    tokens: int
    detail: str
    def __init__(self, mime_type: _Optional[str] = ..., data: _Optional[bytes] = ..., uri: _Optional[str] = ..., tokens: _Optional[int] = ..., detail: _Optional[str] = ...) -> None: ...

class Policy(_message.Message):
    __slots__ = ("preset", "keep_results_share", "clear_batch_count", "min_clear_ratio", "free_share", "keep_earliest_share", "keep_requests_share", "never_clear_tools", "pinned_indexes", "cleared_note", "trimmed_note", "max_request_bytes", "max_media_count", "agent_notice", "extra_tokens")
    PRESET_FIELD_NUMBER: _ClassVar[int]
    KEEP_RESULTS_SHARE_FIELD_NUMBER: _ClassVar[int]
    CLEAR_BATCH_COUNT_FIELD_NUMBER: _ClassVar[int]
    MIN_CLEAR_RATIO_FIELD_NUMBER: _ClassVar[int]
    FREE_SHARE_FIELD_NUMBER: _ClassVar[int]
    KEEP_EARLIEST_SHARE_FIELD_NUMBER: _ClassVar[int]
    KEEP_REQUESTS_SHARE_FIELD_NUMBER: _ClassVar[int]
    NEVER_CLEAR_TOOLS_FIELD_NUMBER: _ClassVar[int]
    PINNED_INDEXES_FIELD_NUMBER: _ClassVar[int]
    CLEARED_NOTE_FIELD_NUMBER: _ClassVar[int]
    TRIMMED_NOTE_FIELD_NUMBER: _ClassVar[int]
    MAX_REQUEST_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_MEDIA_COUNT_FIELD_NUMBER: _ClassVar[int]
    AGENT_NOTICE_FIELD_NUMBER: _ClassVar[int]
    EXTRA_TOKENS_FIELD_NUMBER: _ClassVar[int]
    preset: Preset
    keep_results_share: float
    clear_batch_count: int
    min_clear_ratio: float
    free_share: float
    keep_earliest_share: float
    keep_requests_share: float
    never_clear_tools: _containers.RepeatedScalarFieldContainer[str]
    pinned_indexes: _containers.RepeatedScalarFieldContainer[int]
    cleared_note: str
    trimmed_note: str
    max_request_bytes: int
    max_media_count: int
    agent_notice: bool
    extra_tokens: int
    def __init__(self, preset: _Optional[_Union[Preset, str]] = ..., keep_results_share: _Optional[float] = ..., clear_batch_count: _Optional[int] = ..., min_clear_ratio: _Optional[float] = ..., free_share: _Optional[float] = ..., keep_earliest_share: _Optional[float] = ..., keep_requests_share: _Optional[float] = ..., never_clear_tools: _Optional[_Iterable[str]] = ..., pinned_indexes: _Optional[_Iterable[int]] = ..., cleared_note: _Optional[str] = ..., trimmed_note: _Optional[str] = ..., max_request_bytes: _Optional[int] = ..., max_media_count: _Optional[int] = ..., agent_notice: _Optional[bool] = ..., extra_tokens: _Optional[int] = ...) -> None: ...

class EstimateTokensRequest(_message.Message):
    __slots__ = ("conversation", "texts")
    CONVERSATION_FIELD_NUMBER: _ClassVar[int]
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    conversation: Conversation
    texts: Texts
    def __init__(self, conversation: _Optional[_Union[Conversation, _Mapping]] = ..., texts: _Optional[_Union[Texts, _Mapping]] = ...) -> None: ...

class Texts(_message.Message):
    __slots__ = ("texts", "model", "tokenizer")
    TEXTS_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    texts: _containers.RepeatedScalarFieldContainer[str]
    model: str
    tokenizer: str
    def __init__(self, texts: _Optional[_Iterable[str]] = ..., model: _Optional[str] = ..., tokenizer: _Optional[str] = ...) -> None: ...

class EstimateTokensResponse(_message.Message):
    __slots__ = ("estimate", "bodies_needed")
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    BODIES_NEEDED_FIELD_NUMBER: _ClassVar[int]
    estimate: Estimate
    bodies_needed: BodiesNeeded
    def __init__(self, estimate: _Optional[_Union[Estimate, _Mapping]] = ..., bodies_needed: _Optional[_Union[BodiesNeeded, _Mapping]] = ...) -> None: ...

class Estimate(_message.Message):
    __slots__ = ("tokens", "entry_tokens", "tokenizer", "exact", "margin_tokens")
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    ENTRY_TOKENS_FIELD_NUMBER: _ClassVar[int]
    TOKENIZER_FIELD_NUMBER: _ClassVar[int]
    EXACT_FIELD_NUMBER: _ClassVar[int]
    MARGIN_TOKENS_FIELD_NUMBER: _ClassVar[int]
    tokens: int
    entry_tokens: _containers.RepeatedScalarFieldContainer[int]
    tokenizer: str
    exact: bool
    margin_tokens: int
    def __init__(self, tokens: _Optional[int] = ..., entry_tokens: _Optional[_Iterable[int]] = ..., tokenizer: _Optional[str] = ..., exact: _Optional[bool] = ..., margin_tokens: _Optional[int] = ...) -> None: ...

class ClassifyErrorRequest(_message.Message):
    __slots__ = ("http_status", "text")
    HTTP_STATUS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    http_status: int
    text: str
    def __init__(self, http_status: _Optional[int] = ..., text: _Optional[str] = ...) -> None: ...

class ClassifyErrorResponse(_message.Message):
    __slots__ = ("kind", "retryable", "alert", "limit", "actual", "user_message")
    KIND_FIELD_NUMBER: _ClassVar[int]
    RETRYABLE_FIELD_NUMBER: _ClassVar[int]
    ALERT_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    ACTUAL_FIELD_NUMBER: _ClassVar[int]
    USER_MESSAGE_FIELD_NUMBER: _ClassVar[int]
    kind: ErrorKind
    retryable: bool
    alert: bool
    limit: int
    actual: int
    user_message: str
    def __init__(self, kind: _Optional[_Union[ErrorKind, str]] = ..., retryable: _Optional[bool] = ..., alert: _Optional[bool] = ..., limit: _Optional[int] = ..., actual: _Optional[int] = ..., user_message: _Optional[str] = ...) -> None: ...
