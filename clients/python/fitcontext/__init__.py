"""Keeps long agent runs inside a model's context window."""

from fitcontext.async_client import AsyncClient, AsyncConversation
from fitcontext.client import Client, Conversation
from fitcontext.errors import ContextTooLong, FitContextError, Unavailable
from fitcontext.options import Tls
from fitcontext.results import CursorStatus, Diagnosis, ErrorKind, Estimate, Fit, Stage

__all__ = [
    "AsyncClient",
    "AsyncConversation",
    "Client",
    "ContextTooLong",
    "Conversation",
    "CursorStatus",
    "Diagnosis",
    "ErrorKind",
    "Estimate",
    "Fit",
    "FitContextError",
    "Stage",
    "Tls",
    "Unavailable",
]
