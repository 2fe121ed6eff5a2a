import pytest

OPEN = '[[symptom]]\nwhen = { trl = ">=1.7" }\nraises = "OSError"\nmessage = "new fault"\n'
FILES = {
    "ranges.txt": (
        "# trl==0.1\nTorch >= 2.1\ntransformers[torch]>=4.41,<4.47,!=4.46.0  # why\n"
        "trl==0.9.*\npeft\nsentence-transformers==3.0.1\ntransformers<4.46.3\n",
        {"torch": ">=2.1", "transformers": ">=4.41,<4.47,!=4.46.0,<4.46.3", "trl": "==0.9.*"},
    ),
    "options.txt": (
        "--index-url https://wheels.invalid/simple\n-r more.txt\n"
        'torch==2.1.2+cu118 ; sys_platform != "win32"\ntorch==2.2.2 ; sys_platform == "win32"\n'
        "datasets==2.18 \\\n    --hash=sha256:00\n    # via trl\n",
        {"torch": "2.1.2", "datasets": "2.18.0", "peft": "0.14.0"},
    ),
    "urls.txt": (
        "torch @ file:///srv/torch-2.3.1%2Bcu121-cp311-cp311-linux_x86_64.whl\n-e .\n"
        "git+https://git.invalid/transformers.git\n"
        "-e git+https://git.invalid/trl.git@0123abc#egg=trl\n"
        "peft @ git+https://git.invalid/peft.git@v0.11.1\ndatasets @ file:///bld/datasets_17/work\n",
        {"torch": "2.3.1", "peft": "0.11.1"},
    ),
    "environment.yml": (
        "dependencies:\n  - python=3.11\n  - pytorch::pytorch=2.2.2=py3.11_0\n"
        "  - pytorch-cuda=12.1\n  - datasets=2.18\n  - accelerate>=0.28,<0.31\n"
        "  - transformers=4.38.2\n"
        "  - pip:\n      - transformers==4.40.2\n",
        {
            "torch": "2.2.2",
            "datasets": "==2.18.*",
            "accelerate": ">=0.28,<0.31",
            "transformers": "4.40.2",
        },
    ),
    "pyproject.toml": (
        '[project]\ndependencies = ["trl==0.9.6"]\n'
        '[project.optional-dependencies]\nlora = ["peft<0.12"]\n'
        '[tool.poetry.dependencies]\npython = "^3.10"\ndatasets = "^2.19"\n'
        'accelerate = { version = "~0.30.1" }\ntorch = "2.3.0"\n',
        {
            "trl": "0.9.6",
            "peft": "<0.12",
            "datasets": ">=2.19,<3",
            "accelerate": ">=0.30.1,<0.31",
            "torch": "2.3.0",
        },
    ),
    "uv.lock": (
        'version = 1\n[[package]]\nname = "trl"\nversion = "0.9.6"\n'
        "resolution-markers = [\"python_full_version >= '3.9'\"]\n"
        '[[package]]\nname = "trl"\nversion = "0.8.6"\n'
        "resolution-markers = [\"python_full_version < '3.9'\"]\n",
        {"trl": "0.9.6"},
    ),
    "overrides.toml": (
        '[project]\ndependencies = ["trl==0.8.6", "peft==0.14.0"]\n'
        '[dependency-groups]\ndata = ["datasets==2.19.1", { include-group = "other" }]\n'
        '[tool.uv]\noverride-dependencies = ["trl==0.20.0"]\n'
        'sources = { peft = { git = "https://git.invalid/peft" } }\n',
        {"trl": "0.20.0", "datasets": "2.19.1"},
    ),
    "branch.lock": (
        '[[package]]\nname = "trl"\nversion = "0.9.6"\n'
        'source = { git = "https://git.invalid/trl" }\n',
        {},
    ),
    "poetry.lock": ('[[package]]\nname = "PEFT"\nversion = "0.11.1"\n', {"peft": "0.11.1"}),
    "pylock.toml": (
        'lock-version = "1.0"\n[[packages]]\nname = "trl"\nversion = "0.9.6"\n',
        {"trl": "0.9.6"},
    ),
}


@pytest.mark.parametrize("name", FILES)
def test_each_kind_of_file_as_people_save_it(real, name):
    text, wanted = FILES[name]
    real.write("more.txt", "peft==0.14.0\n-r options.txt\n")
    for encoding, line_end in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")):
        (real.folder / name).write_bytes(text.replace("\n", line_end).encode(encoding))
        packages = real("audit", name, "--no-resolve", "--json").json["packages"]
        assert {package: known for package, known in packages.items() if known} == wanted


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("setup.py", "open('ran', 'w')", "pip freeze"),
        ("list.txt", "Package Version\ntrl 0.9.6", "pip freeze"),
        ("empty.txt", "# nothing", "names no packages"),
        ("twice.txt", "trl==0.9.6\ntrl>=1", "twice.txt:2: trl cannot be both"),
        ("marker.txt", 'trl==1; python_version ~= "abc"', "marker.txt:1"),
        ("binary.txt", "abc\0\0\0d", "binary"),
        ("pyproject.toml", "[project", "pyproject.toml: "),
        ("huge.txt", "#" * 21_000_000, "the limit"),
    ],
    ids=lambda value: value[:14],
)
def test_what_cannot_be_read_is_refused(real, name, text, cause):
    result = real("audit", real.write(name, text).name)
    assert result.code == 2 and cause in result.err


def test_a_torch_newer_than_any_that_was_run_is_not_called_clean(real):
    unjudged = real("audit", "-", "--no-resolve", "--json", stdin="torch==99").json["unjudged"]
    assert any(line.startswith("torch 99.0.0 is newer than the history") for line in unjudged)


def test_a_broken_import_is_mended_first_and_the_price_is_named(real):
    pins = "transformers==4.39.3\npeft==0.14.0"
    audit = real("audit", "-", "--no-resolve", "--json", stdin=pins).json
    case = "peft-import-encoder-decoder-cache"
    assert (audit["findings"][0]["case"], case in audit["clears"]) == (case, True)
    assert audit["findings"][0]["fixed_in"] == "transformers 4.43.0"
    after = {"transformers": "4.39.3", "peft": "0.14.0", **audit["proposal"]}
    stdin = "\n".join(f"{name}=={version}" for name, version in after.items())
    then = real("audit", "-", "--no-resolve", "--json", stdin=stdin).json
    new = {f["case"] for f in then["findings"]} - {f["case"] for f in audit["findings"]}
    assert new <= set(audit["brings"])


@pytest.mark.parametrize("peft", ["0.11.1\ntorch==2.0.1\ntransformers==4.41.1", "0.14.0"])
def test_what_a_freeze_cannot_lack_is_unknown_when_it_is_missing(real, peft):
    freeze = f"filelock==3.1\nidna==3.1\npackaging==24.0\npeft=={peft}"
    result = real("audit", "-", "--no-resolve", "--uses", "import", stdin=freeze)
    assert result.code == 3 and "peft-import-" in result.out


@pytest.fixture(scope="module")
def swept(shared_world):
    """trl has one fault in 1.2 to 1.5, and another from 1.7. The history ends at 1.7."""
    world = shared_world
    world.pack_case(uses=["packing"])
    body = "if trl.__version__ == '1.7': raise OSError('new fault')"
    world.case("newer", body, toml=OPEN, uses=["lora"])
    world.case(
        "meant", "raise OSError('new fault')", toml=OPEN.replace("1.7", "1.0"), blame="deliberate"
    )
    assert world("sweep", "--package", "trl", "--to", "1.7").code == 0
    return world


@pytest.mark.xdist_group("audit")
@pytest.mark.parametrize(
    ("pins", "arguments", "findings", "proposal", "code"),
    [
        ("trl==1.6", [], {}, None, 0),
        ("trl==1.5", [], {"pack": "affected"}, {"trl": "1.6"}, 1),
        ("trl==1.2", [], {"pack": "affected"}, {"trl": "1.1"}, 1),
        ("trl==1.7", [], {"newer": "affected"}, {"trl": "1.6"}, 1),
        ("trl==1.5", ["--uses", "lora"], {}, None, 0),
        ("trl>=1.5,<1.7", [], {"pack": "possible"}, None, 3),
        ("trl>=1.2,<1.5", [], {"pack": "affected"}, None, 1),
        ("trl==1.9", ["--uses", "packing"], {}, None, 3),
        ("trl==1.6\ntorch==9", ["--uses", "packing"], {}, None, 0),  # no case turns on torch
        (
            "trl @ git+https://git.invalid/trl@fix-1.6",
            ["--uses", "lora"],
            {"newer": "possible"},
            None,
            3,
        ),
        (
            "filelock==1\nidna==1\npackaging==1\n-e .",
            ["--uses", "lora"],
            {"newer": "possible"},
            None,
            3,
        ),
        ("torch==1.0", [], {"pack": "possible", "newer": "possible"}, None, 3),
    ],
)
def test_findings_proposal_and_exit_code(swept, pins, arguments, findings, proposal, code):
    result = swept("audit", "-", "--json", *arguments, stdin=pins)
    found = {f["case"]: f["status"] for f in result.json["findings"] if f["blame"] == "library"}
    assert (found, result.json["proposal"], result.code) == (findings, proposal, code)


@pytest.mark.xdist_group("audit")
def test_a_proposal_is_proved_by_running_and_private_names_stay_private(swept):
    result = swept(
        "audit", "-", "--run", "--json", stdin="trl==1.5\ntorch==1.0\nour-secret==1\n"
    ).json
    assert (result["resolves"], result["proved"]) == (True, True)
    cells = {(c["stack"], c["case"]): c["outcome"] for c in result["run"]["cells"]}
    assert (cells["before", "pack"], cells["after", "pack"]) == ("reproduced", "healthy")
    assert not any("secret" in request for request in swept.index.requests)
    offline = swept("audit", "-", stdin="trl==1.5", env={"UV_DEFAULT_INDEX": "http://127.0.0.1:9/"})
    assert offline.code == 1 and "Could not check that it resolves" in offline.out
