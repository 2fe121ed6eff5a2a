"""The releases of a package, from the index that uv is configured to use."""

from __future__ import annotations

import datetime
import sys
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from tunecheck.errors import TunecheckError
from tunecheck.locking import work_folder
from tunecheck.stacks.uv import uv
from tunecheck.text import redact

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage

_TIMEOUT_SECONDS = 30


class Release(Struct, frozen=True):
    version: str
    date: datetime.date | None
    yanked: bool
    requires_python: str
    # The size of each file, by its name.
    sizes: dict[str, int]

    @property
    def final(self) -> bool:
        return not Version(self.version).is_prerelease

    def supports(self, python: str) -> bool:
        try:
            return SpecifierSet(self.requires_python).contains(f"{python}.99")
        except InvalidSpecifier:
            return True


@cache
def configured() -> list[str]:
    """The user's indexes, as the options that uv writes after reading its settings."""
    with work_folder() as folder:
        output = folder / "indexes.txt"
        options = ("--no-header", "--emit-index-url", "--emit-find-links")
        uv("pip", "compile", "-", "--python", sys.executable, *options, "-o", output)
        return output.read_text().splitlines()


def _index_urls() -> list[str]:
    """In uv's order of search."""
    kinds = ("--extra-index-url ", "--index-url ")
    return [line.removeprefix(k) for k in kinds for line in configured() if line.startswith(k)]


@cache
def _files(package: str) -> list[DistributionPackage]:
    import requests
    from pypi_simple import NoSuchProjectError, PyPISimple, UnsupportedContentTypeError

    for url in _index_urls():
        try:
            with PyPISimple(url) as client:
                return client.get_project_page(package, timeout=_TIMEOUT_SECONDS).packages
        except NoSuchProjectError:
            continue
        except (requests.RequestException, UnsupportedContentTypeError, ValueError) as error:
            cause = str(error) if isinstance(error, requests.HTTPError) else type(error).__name__
            raise TunecheckError(redact(f"cannot read the package index {url}: {cause}")) from None
    return []


@cache
def releases(package: str) -> list[Release]:
    """Oldest version first; empty when the index has no such package."""
    by_version: dict[Version, list[DistributionPackage]] = {}
    for file in _files(package):
        try:
            by_version.setdefault(Version(file.version or ""), []).append(file)
        except InvalidVersion:
            continue
    return [
        Release(
            str(version),
            min((file.upload_time.date() for file in files if file.upload_time), default=None),
            all(file.is_yanked for file in files),
            files[0].requires_python or "",
            {file.filename: file.size or 0 for file in files},
        )
        for version, files in sorted(by_version.items())
    ]


def release(package: str, version: str) -> Release | None:
    return next((r for r in releases(package) if Version(r.version) == Version(version)), None)


def newest(package: str, day: datetime.date, python: str, *, pre: bool = False) -> Release | None:
    listed = releases(package)
    if listed and not any(r.date for r in listed):
        raise TunecheckError(f"the package index gives no upload dates for {package}")
    usable = [r for r in listed if not r.yanked and (pre or r.final) and r.supports(python)]
    return next((r for r in reversed(usable) if r.date and r.date <= day), None)
