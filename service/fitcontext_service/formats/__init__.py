"""One module a format: it reads a message, and makes the edits that a plan asks for."""

from fitcontext_service.formats.anthropic import Anthropic
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.bedrock import Bedrock
from fitcontext_service.formats.gemini import Gemini
from fitcontext_service.formats.openai_chat import OpenAIChat
from fitcontext_service.formats.openai_responses import OpenAIResponses
from fitcontext_service.formats.typed import Typed

# A request that two of them claim is taken for the earlier.
FORMATS: dict[str, Format] = {
    format.name: format for format in (Gemini(), OpenAIResponses(), OpenAIChat(), Anthropic(), Bedrock(), Typed())
}
