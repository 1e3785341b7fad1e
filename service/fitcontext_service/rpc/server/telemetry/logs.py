"""Logs as JSON lines on standard error. An exception or a library may quote a conversation, so their words stay out."""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime

log = logging.getLogger("fitcontext")

# The exporters see only spans and metrics, and theirs is the only word of a collector that cannot be reached.
_TRUSTED_LOGGERS = ("fitcontext", "opentelemetry.exporter", "opentelemetry.sdk")
_MAX_FRAMES = 30


def start_logging(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(handlers=[handler], level=logging.ERROR if level == "error" else logging.WARNING, force=True)
    logging.raiseExceptions = False  # Or a record that cannot be written is printed with its arguments.
    logging.captureWarnings(True)
    log.setLevel(level.upper())
    threading.excepthook = lambda failure: log.error("a thread failed", exc_info=failure.exc_value)


def fields(**values: object) -> dict[str, object]:
    """For a record's `extra`."""
    return {"fields": {name: value for name, value in values.items() if value is not None}}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
        }
        if record.name.startswith(_TRUSTED_LOGGERS):
            line |= {"message": record.getMessage(), **getattr(record, "fields", {})}
        else:
            line |= {"message": "a library's message was withheld", "source": f"{record.filename}:{record.lineno}"}
        if record.exc_info and (error := record.exc_info[1]):
            frames = list(traceback.walk_tb(error.__traceback__))[-_MAX_FRAMES:]
            line["exception"] = type(error).__qualname__
            line["frames"] = [f"{frame.f_code.co_filename}:{at} {frame.f_code.co_name}" for frame, at in frames]
        return json.dumps(line, default=str)
