"""Reading the user's files and writing ours."""

from __future__ import annotations

import hashlib
import io
import json
import os
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from tunecheck.errors import InputError

T = TypeVar("T")
Hook = Callable[[type, Any], Any]
MAX_TEXT_BYTES = 20_000_000


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_TEXT_BYTES + 1)
        if len(data) > MAX_TEXT_BYTES:
            raise InputError(f"{path}: larger than the limit of {MAX_TEXT_BYTES // 10**6} MB")
        return io.TextIOWrapper(io.BytesIO(data), json.detect_encoding(data)).read()
    except UnicodeError:
        raise InputError(f"{path}: binary, or text that is not Unicode; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_toml(path: Path, shape: type[T], hook: Hook | None = None) -> T:
    return decode_toml(read_text(path), path, shape, hook)


def decode_toml(text: str, path: Path, shape: type[T], hook: Hook | None = None) -> T:
    try:
        return msgspec.toml.decode(text, type=shape, dec_hook=hook)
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
