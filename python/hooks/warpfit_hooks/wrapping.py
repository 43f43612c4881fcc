"""For what a package has no public hook for."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """Calls of this function go to `wrapper`, with the function itself before their arguments."""
    original = getattr(owner, name)
    setattr(
        owner, name, functools.wraps(original)(lambda *given, **named: wrapper(original, *given, **named))
    )
