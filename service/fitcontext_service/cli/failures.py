"""Failures as one line each, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from fitcontext_service.cli.arguments import CommandError
from fitcontext_service.errors import Reason, Refusal

TOO_LONG_EXIT_CODE = 3


@contextmanager
def reported_plainly() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'settings'}: {fault['msg']}" for fault in error.errors())
        raise CommandError("; ".join(faults)) from None
    except ValueError as error:
        raise CommandError(str(error)) from None
    except Refusal as refusal:
        is_too_long = refusal.reason is Reason.CONTEXT_TOO_LONG
        raise CommandError(str(refusal), TOO_LONG_EXIT_CODE if is_too_long else 1) from None
