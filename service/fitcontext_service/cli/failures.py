"""Failures as one line each, with no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from pydantic import ValidationError

from fitcontext import FitContextError
from fitcontext_service.cli.arguments import CommandError
from fitcontext_service.errors import Reason, Refusal

TOO_LONG_EXIT_CODE = 3


@contextmanager
def reported_plainly(file_name: str = "") -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        faults = (f"{'.'.join(map(str, fault['loc'])) or 'settings'}: {fault['msg']}" for fault in error.errors())
        raise CommandError("; ".join(faults)) from None
    except ValueError as error:
        raise CommandError(str(error)) from None
    except (Refusal, FitContextError) as error:
        exit_code = TOO_LONG_EXIT_CODE if error.reason is Reason.CONTEXT_TOO_LONG else 1
        raise CommandError(f"{file_name}: {error}" if file_name else str(error), exit_code) from None
