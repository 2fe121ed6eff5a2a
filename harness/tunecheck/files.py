"""Reading the user's files and writing ours."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tunecheck.errors import InputError

T = TypeVar("T")
MAX_TEXT_BYTES = 4_000_000


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_toml(path: Path, shape: type[T], hook: Callable[[type, Any], Any] | None = None) -> T:
    try:
        return msgspec.toml.decode(read_text(path), type=shape, dec_hook=hook)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: {error}") from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old content or the new, whenever this process dies."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        os.replace(draft, path)
    finally:
        draft.unlink(missing_ok=True)


def digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, order="sorted")).hexdigest()[:20]
