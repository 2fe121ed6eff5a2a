"""Driving the real command line, on a toy catalog or on the real one."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from toy_index import Index, trl_source

REPO = Path(__file__).resolve().parents[1]
PYTHON = "{}.{}".format(*sys.version_info)
TIMELINE = f"""\
libraries = ["transformers", "trl"]

[stacks]
2024-01 = {{ date = 2024-01-15, python = "{PYTHON}", pins = ["torch==1.0"] }}
2024-03 = {{ date = 2024-03-15, python = "{PYTHON}", pins = ["torch==1.0"] }}
2024-07 = {{ date = 2024-07-15, python = "{PYTHON}", pins = ["torch==2.0"] }}
"""
PACK_SYMPTOMS = """
[[symptom]]
when = { trl = ">=1.2,<1.4" }
raises = "ValueError"
message = "too few rows"

[[symptom]]
when = { trl = ">=1.4,<1.6" }
raises = "ValueError"
message = "no block"
"""
# A symptom that no toy release has, for cases that are expected to be healthy.
NEVER = '[[symptom]]\nwhen = { trl = "<1" }\nraises = "ValueError"\nmessage = "never seen"\n'
# Builds with nothing from an index.
BACKEND = """\
import pathlib, re, sys
sys.path.insert(0, {tests!r})
from toy_index import wheel

def build_wheel(directory, config_settings=None, metadata_directory=None):
    source = pathlib.Path("trl/__init__.py").read_text()
    compile(source, "trl/__init__.py", "exec")
    version = re.search("__version__ = '(.*)'", source)[1]
    name = f"trl-{{version}}-py3-none-any.whl"
    data = wheel("trl", version, {{"trl/__init__.py": source}}, ["transformers"])
    pathlib.Path("build").mkdir(exist_ok=True)
    pathlib.Path(directory, name).write_bytes(data)
    return name
"""


class Result:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    def __repr__(self):
        return f"exit {self.code}\n{self.out[-6000:]}\n{self.err[-3000:]}"

    @property
    def json(self):
        assert self.out, self
        document = json.loads(self.out)
        assert document["format"] == 1
        return document

    @property
    def cells(self):
        return {(cell["case"], cell["stack"]): cell for cell in self.json["cells"]}

    @property
    def cell(self):
        (cell,) = self.json["cells"]
        return cell

    @property
    def verdicts(self):
        return {key: (cell["outcome"], cell["verdict"]) for key, cell in self.cells.items()}

    def by_case(self, *keys):
        return {c["case"]: tuple(c[key] for key in keys) for c in self.json["cells"]}


class Cli:
    def __init__(self, folder, env):
        self.folder, self.env = folder, env

    def start(self, *arguments, env=None, **options):
        command = [sys.executable, "-m", "tunecheck", *map(str, arguments)]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        options = {"cwd": self.folder, "text": True, **pipes, **options}
        return subprocess.Popen(command, env={**self.env, **(env or {})}, **options)

    def __call__(self, *arguments, stdin="", **options):
        return self.finish(self.start(*arguments, **options), stdin)

    def finish(self, process, stdin=""):
        out, err = process.communicate(stdin)
        result = Result(process.returncode, out, err)
        assert 'tunecheck/cli/__init__.py", line' not in err, result
        return result

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))
        return path


class World(Cli):
    """A catalog, a cache and an index of its own."""

    def __init__(self, folder, locks=None):
        index = Index()
        index.add_libraries()
        self.index, self.root, self.cache = index, folder / "root", folder / "cache"
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("UV_", "GITHUB_"))}
        own = {
            "TUNECHECK_ROOT": str(self.root),
            "TUNECHECK_CACHE_DIR": str(self.cache),
            "UV_DEFAULT_INDEX": f"{index.url}/simple",
            "UV_NO_CONFIG": "1",
            "UV_HTTP_RETRIES": "0",
            "UV_PYTHON_DOWNLOADS": "never",
        }
        super().__init__(folder, inherited | own)
        (self.root / "cases").mkdir(parents=True)
        shutil.copytree(REPO / "fixtures", self.root / "fixtures")
        self.write("root/stacks/timeline.toml", TIMELINE)
        if locks:
            shutil.copytree(locks, self.root / "stacks" / "locks")

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.index.close()

    def case(self, name, reproduce="pass", control="pass", toml=NEVER, top="import trl", **fields):
        """Write a case. `reproduce` and `control` are the bodies of its functions."""
        fields = {
            "title": f"The case {name}",
            "library": "trl",
            "kind": "crash",
            "sources": ["https://example.org/1"],
            "cause": "A cause.",
            "workaround": "A workaround.",
            "fixed_means": "It works.",
            **fields,
        }
        head = "".join(f"{key} = {json.dumps(value)}\n" for key, value in fields.items())
        self.write(f"root/cases/{name}/case.toml", head + toml)
        bodies = [textwrap.indent(textwrap.dedent(body), "    ") for body in (reproduce, control)]
        code = "{}\n\ndef reproduce():\n{}\n\ndef control():\n{}\n".format(top, *bodies)
        return self.write(f"root/cases/{name}/case.py", code).parent

    def pack_case(self, name="pack", toml=PACK_SYMPTOMS, **fields):
        return self.case(name, "trl.pack([1])", "trl.pack([1, 2])", toml, **fields)

    def clash_case(self):
        self.write("root/stacks/witnesses/pair.toml", "date = 2024-10-16")
        assert self("lock", "pair").code == 0
        symptom = (
            '[[symptom]]\nwhen = { trl = "<1.10", transformers = ">=2" }\n'
            'raises = "TypeError"\nmessage = "takes 2 positional"\n'
        )
        return self.case(
            "clash", "trl.log()", toml=symptom, kind="version-clash", witnesses=["pair"]
        )

    def checkout(self, version="1.7.dev0", failure=""):
        """A git clone of the toy trl, with one commit."""
        self.write("clone/backend.py", BACKEND.format(tests=str(REPO / "tests")))
        system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
        self.write("clone/pyproject.toml", system)
        self.git("init", "-q", "-b", "main")
        self.commit(version, failure)
        return self.folder / "clone"

    def edit(self, version="1.7.dev0", failure="", extra=""):
        self.write("clone/trl/__init__.py", trl_source(version, failure) + extra)

    def commit(self, version, failure="", message="Change", extra=""):
        self.edit(version, failure, extra)
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", message)
        return self.git("rev-parse", "HEAD")

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        command = ["git", *identity, "-C", self.folder / "clone", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()
