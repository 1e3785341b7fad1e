"""What a format finds in a message or an envelope. It holds text, so it lives only as long as one call."""

from msgspec import Raw, Struct
from msgspec.json import Decoder

from fitcontext_service.counting.media import MediaKind
from fitcontext_service.fitting.item import Bond, Role
from fitcontext_service.formats.json_text import Json

_split_arguments = Decoder(dict[str, Raw]).decode


class Attachment(Struct):
    block: Json  # Where it stands in the message, so that a shortened result can keep it.
    source: str | bytes | None
    kind: MediaKind | None = None
    mime_type: str = ""
    detail: str = ""
    tokens: int | None = None


class Content(Struct):
    texts: list[Json] = []  # A value that is not a string counts as its JSON.
    media: list[Attachment] = []
    loads: list[str] = []  # The deferred tools that it brings into the prompt.
    cites: bool = False  # A document here may be cited, which the provider explains in a hidden prompt.
    unfamiliar: bool = False  # Something here is unknown to the format, so it may be of another.


class Payload(Content, kw_only=True):
    """A tool's result, which may be cleared or shortened."""

    call: str
    holder: Json  # What `Format.write_result` changes.
    media_only: bool = False  # It cannot hold a note, so a blank image stands in.


class Reading(Content, kw_only=True):
    role: Role
    calls: list[tuple[str, str]] = []  # Id and tool.
    arguments: int = 0  # Of all its calls. Some models are shown each in tags of its own.
    answers: list[str] = []  # Calls that it depends on, besides those of its results.
    results: list[Payload] = []
    reasoning: list[str] = []
    sealed: list[str] = []  # Signatures and encrypted reasoning.
    opaque: list[str] = []  # Other encrypted content, which the provider always reads.
    named: bool = False
    adds_tools: bool = False  # It defines tools in mid-conversation, which come with a heading of their own.
    ran_server_tool: bool = False  # So the usage reported with this output covers more than the request.
    # `Item` describes the rest.
    continues: bool = False
    steers: bool = False
    ends_message: bool = False
    bond: Bond = Bond.NONE
    pinned: bool = False
    compacts: bool = False
    cites_by_index: bool = False

    def add_call(self, call: str, tool: str, arguments: Json) -> None:
        self.calls.append((call, tool))
        self.texts += (tool, "" if arguments is None else arguments)
        if type(arguments) is dict:
            self.arguments += len(arguments)
        elif type(arguments) is str:
            try:
                self.arguments += len(_split_arguments(arguments))
            except ValueError, RecursionError:  # Free text, or JSON that the model got wrong.
                self.arguments += 1


class Tool(Struct):
    name: str
    description: str = ""
    parameters: Json = None
    deferred: bool = False


class Envelope(Content, kw_only=True):
    """All of a request but its messages. Its content is the system text."""

    model: str = ""
    system_path: tuple[str, ...] = ()  # Where the system text stands, or would.
    tools: list[Tool] = []
    built_in_tools: list[Json] = []
    forces_tool: bool = False
    is_chat: bool = False  # Chat Completions, where some models get more tool instructions than in Responses.
    output_schema: Json = None
    thinks: bool | None = False  # None leaves it to the model.
    keeps_reasoning: bool | None = None  # Set where the request says whether earlier turns' reasoning is read.
    high_resolution: bool = False  # Asked for all of the request's media.
    max_output_tokens: int = 0
    stored_field: str = ""  # Names a prompt that the provider holds, whose size the caller must give.
