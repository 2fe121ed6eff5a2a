"""The shapes in which a plain traceback reaches an issue tracker."""

import json
import re
import textwrap

FRAME = re.compile(r'  File "(.*)", line (\d+), in (.*)')
HEADER = "Traceback (most recent call last):"


def prefixed(prefix):
    return lambda text: textwrap.indent(text, prefix, lambda line: True)


def notebook(text):
    text = FRAME.sub(
        r"\nFile \1:\2, in \3(...)\n   9     raise ValueError('never ran')\n-> \2", text
    )
    return text.replace(HEADER, "-" * 75 + "\nSomeError      Traceback (most recent call last)")


def colab(text):
    frames = list(FRAME.finditer(text.rpartition(HEADER)[2]))
    head, _, last = text.rpartition(HEADER)
    if len(frames) > 3:
        last = (
            f"{last[: frames[1].start()]}\n{len(frames) - 3} frames\n{last[frames[-2].start() :]}"
        )
    return FRAME.sub(r"[\1](https://localhost:8080/#) in \3(self)\n--> \2", head + HEADER + last)


def boxed(text):
    lines = []
    for line in FRAME.sub(r" \1:\2 in \3", text).splitlines():
        if line == HEADER:
            lines.append("╭──── Traceback (most recent call last) ────╮")
        elif line.startswith(" "):
            lines += [f"│ {line[i : i + 58]:58} │" for i in range(0, len(line), 58)]
        else:
            lines += ["╰" + "─" * 60 + "╯", *textwrap.wrap(line, 44)]
    return "\n".join(lines)


def two_ranks(text):
    mixed = "".join(f"[rank{rank}]: {line}\n" for line in text.splitlines() for rank in (0, 1))
    launcher = (
        '  File "/venv/bin/torchrun", line 8, in <module>\nChildFailedError: \ntrain.py FAILED'
    )
    return f"{mixed}{HEADER}\n{launcher}"


def pytest_report(text):
    text = FRAME.sub(r"\1:\2: in \3", text).replace(HEADER, "")
    return re.sub(r"(?m)^(?=[\w.]+(Error|Exception): )", "E   ", text)


def markdown(text):
    text = re.sub(r"'([^'\n]*)'", "\u2018\\1\u2019", text.replace("__", "").replace("<module>", ""))
    return re.sub(r"(?m)^ +|`|\*\*", "", text)


def final_error(text):
    return re.findall(r"(?ms)^[\w.]+(?:Error|Exception): .*", text.rpartition(HEADER)[2])[0]


def hosted(text):
    flat = json.dumps(text).replace("\\n", "#015")
    return f"UnexpectedStatusException: Failed. Reason: AlgorithmError: ErrorMessage {flat}"


SHAPES = {
    "plain": str,
    "notebook": notebook,
    "colab": colab,
    "boxed": boxed,
    "two ranks and a launcher": two_ranks,
    "ray": prefixed("\x1b[36m(RayTrainWorker pid=412, ip=10.0.0.2)\x1b[0m "),
    "loguru": prefixed("2026-05-15 10:00:01.123 | ERROR    | app.utils:wrapper:120 - "),
    "timestamps": prefixed("2026-05-15T10:00:01.1234567Z "),
    "pytest": pytest_report,
    "hosted job": hosted,
    "progress bar": lambda text: "  3%|▎   | 3/90 [00:01<00:40,  2.1it/s]\r  4%|▎   | 4/90" + text,
    "windows": lambda text: FRAME.sub(lambda m: m[0].replace("/", "\\"), text).replace(
        "\n", "\r\n"
    ),
    "markdown": markdown,
    "one line": lambda text: " ".join(text.split()),
    "message alone": lambda text: final_error(text).partition(": ")[2],
    "cut short": lambda text: "\n".join(text.splitlines()[-8:]),
}
