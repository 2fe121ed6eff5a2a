"""One function of a case, or one plain script, in a process of its own."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import gc
import json
import os
import sys
import threading
import traceback
import types
from typing import TYPE_CHECKING, Any, NoReturn

if TYPE_CHECKING:
    from tunecheck.worker import confine
else:
    import confine

RESULT_SUFFIX = ".result"
_MESSAGE_KEPT, _TRACEBACK_KEPT, _CAUSES_KEPT = 2000, 12000, 8
_HERE = os.path.abspath(__file__)


def enter(job: dict[str, Any], home_paths: list[tuple[Any, str]]) -> NoReturn:
    """Continue in a child that the worker has just forked."""
    os.setsid()
    confine.die_with_parent()
    confine.move_home(job["folder"], home_paths)
    os.environ.update(job["env"], TUNECHECK_GUARD="1")
    if job["spawn"]:
        with open(job["folder"] + ".job", "w") as file:
            json.dump(job, file)
        os.execv(sys.executable, [sys.executable, "-B", _HERE, file.name])
    sys.modules["sitecustomize"].guard()
    run(job)


def run(job: dict[str, Any]) -> NoReturn:
    pid = os.getpid()
    faulthandler.enable()
    confine.seed()
    if not job["gpu"]:
        confine.limit_memory(job["memory_mb"])
    gc.enable()
    result: dict[str, Any] = {}
    try:
        if job["script"]:
            _run_script(job["script"])
        else:
            _run_function(job)
    except BaseException as error:
        if job["script"] and isinstance(error, SystemExit):
            result["exit"] = (
                error.code if isinstance(error.code, int) else int(error.code is not None)
            )
        if result.get("exit") != 0:
            result.update(failure=_describe(error, job), traceback=_format(error, job))
    if job["script"]:
        _finish_script()
    # A process that the case forked must not answer for it.
    if os.getpid() == pid:
        result["origins"] = {
            name: getattr(sys.modules.get(name), "__file__", None) for name in job["watch"]
        }
        with open(job["folder"] + RESULT_SUFFIX, "w") as file:
            json.dump(result, file)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    os._exit(0)


def _execute(name: str, path: str, source: str | bytes) -> types.ModuleType:
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = path
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(path))
    exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    return module


def _run_function(job: dict[str, Any]) -> None:
    # On disk, so that tracebacks show it and processes started afresh can import it.
    path = os.path.join(job["folder"], "case.py")
    with open(path, "w", encoding="utf-8") as file:
        file.write(job["source"])
    returned = getattr(_execute("case", path, job["source"]), job["function"])()
    if isinstance(returned, (types.GeneratorType, types.CoroutineType)):
        raise TypeError(f"{job['function']}() must be a plain function; its body never ran")


def _run_script(path: str) -> None:
    _keep.append(sys.modules["__main__"])
    atexit._clear()
    with open(path, "rb") as file:
        source = file.read()
    _execute("__main__", path, source)


def _finish_script() -> None:
    """What Python does after a script's last line."""
    threading._shutdown()  # type: ignore[attr-defined]
    atexit._run_exitfuncs()


_keep: list[types.ModuleType] = []


def scrub(text: str, folder: str) -> str:
    """Take out the paths that differ from one run to the next."""
    places = {
        folder: "<scratch>",
        os.path.dirname(folder): "<worker>",
        os.path.dirname(_HERE): "<tunecheck>",
        os.environ["TUNECHECK_PROTECTED"].split(os.pathsep)[0]: "<store>/",
        sys.prefix + "/lib/": "<env>/lib/",
        os.path.dirname(os.__file__): "<stdlib>",
    }
    for path, name in places.items():
        text = text.replace(path, name)
    return text


def _frames(error: BaseException) -> list[tuple[types.FrameType, int]]:
    return [
        (f, line)
        for f, line in traceback.walk_tb(error.__traceback__)
        if f.f_code.co_filename != _HERE
    ]


def _chain(error: BaseException) -> list[BaseException]:
    chain = [error]
    while len(chain) <= _CAUSES_KEPT:
        last = chain[-1]
        cause = last.__cause__ or (None if last.__suppress_context__ else last.__context__)
        if cause is None or any(cause is seen for seen in chain):
            break
        chain.append(cause)
    return chain


def _describe(error: BaseException, job: dict[str, Any]) -> dict[str, Any]:
    def summary(one: BaseException) -> dict[str, Any]:
        message = scrub(str(one), job["folder"])[:_MESSAGE_KEPT]
        return {"type": type(one).__name__, "message": message.encode(errors="replace").decode()}

    packages: list[str] = []
    line = None
    for frame, number in _frames(error):
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        package = "caller" if package in ("case", "__main__") else package
        if packages[-1:] != [package] and not frame.f_code.co_filename.startswith("<frozen"):
            packages.append(package)
        if frame.f_code.co_filename == job["script"]:
            line = number
    return {
        **summary(error),
        "check": error.__dict__.get("check") if isinstance(error, AssertionError) else None,
        "causes": [summary(cause) for cause in _chain(error)[1:]],
        "packages": packages,
        "line": line,
    }


def _format(error: BaseException, job: dict[str, Any]) -> str:
    import re

    start = error.__traceback__
    while start and start.tb_frame.f_code.co_filename == _HERE:
        start = start.tb_next
    text = scrub("".join(traceback.format_exception(type(error), error, start)), job["folder"])

    def locate(match: re.Match[str]) -> str:
        line = int(match[1]) - job["offset"]
        return f'"case.py", line {line}' if line > 0 else f'"fixtures.py", line {match[1]}'

    text = re.sub(r'"<scratch>/case\.py", line (\d+)', locate, text)
    return text[-_TRACEBACK_KEPT:].encode(errors="replace").decode()


if __name__ == "__main__":
    del sys.path[0], sys.modules["confine"]
    sys.dont_write_bytecode = False
    with open(sys.argv[1]) as job_file:
        spawned = json.load(job_file)
    run(spawned)
