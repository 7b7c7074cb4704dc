"""A draft that is one file of a project. Every secret here is a decoy."""

import json
import shutil
import subprocess
import venv
from pathlib import Path

import pytest

import redraft
from redraft.activities.commands import Command, run_command
from redraft.inputs.recipe import Recipe
from redraft.system.sandbox import project as surveying
from tests.helpers import ROOT
from tests.test_commands import DECOY, mechanism, offer, printed, reading, trying, write  # noqa: F401 (fixtures)

RIGHT = "from shop.prices import TEA\ndef total(): return TEA"
WRONG = "def total(): return 0"
TEST = "from shop.cart import total\ndef test_total(): assert total() == 4"
LISTING = trying("print(*(os.path.join(top, name)[2:] for top, _, names in os.walk('.') for name in names))")


@pytest.fixture
def project(tmp_path):
    return lay_out(tmp_path / "project", "shop")


def lay_out(root, package):
    for name, text in {"__init__.py": "", "prices.py": "TEA = 4", "cart.py": RIGHT}.items():
        write(root / package / name, text)
    write(root / "tests/test_cart.py", TEST)
    return root


def ignore(root, patterns):
    subprocess.run(["git", "init", "--quiet", root], check=True)
    write(root / ".gitignore", patterns)


def contents(root):
    return {file: file.read_bytes() for file in root.rglob("*") if file.is_file()}


async def check(root, draft, line="python shop/cart.py", *, file="shop/cart.py", copy_files=(), sandbox=True):
    return await run_command(line, Command(root, file, copy_files, sandbox), draft, 60)


def test_the_example_fixes_a_module_until_its_package_s_tests_pass(cli, endpoint, monkeypatch):
    example = shutil.copytree(ROOT / "examples" / "package", Path("package").resolve())
    monkeypatch.chdir(example)
    before = contents(example)
    counts = Path("shop/cart.py").read_text().replace("(product) for", "(product) * cart[product] for")
    fixed = counts.replace("import", "import discounted,").replace("sum(", "discounted(sum(")
    fixed = fixed.replace("in cart)", "in cart), coupon)")
    endpoint.editor = [counts, fixed]
    done = cli("run", "job.toml", "--from", "shop/cart.py", "--json")
    assert done.exit_code == 0, done.stderr
    assert json.loads(done.stdout)["draft"].strip() == fixed.strip()
    first, second = (request.text for request in endpoint.requests)
    assert ("def discounted" in first, "1300 != 1700" in first, "900 != 810" in second) == (True, True, True)
    assert contents(example) == before


@pytest.mark.parametrize("line", ["pytest -q", "python -m pytest -q"])
@pytest.mark.parametrize("package", ["shop", "src/shop"])
async def test_the_project_s_own_tests_run_on_the_draft(tmp_path, package, line):
    root, file = lay_out(tmp_path, package), f"{package}/cart.py"
    assert (await check(root, RIGHT, line, file=file)).passed
    assert f"at {file}:1: def total(): 1 / 0" in (await check(root, "def total(): 1 / 0", line, file=file)).reason


HOOK = """
import sys, importlib.util
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {!r}) if name == "shop" else None
sys.meta_path.insert(0, Finder)
"""


def install(root, how):
    """An environment that has the package, and the package's folder."""
    package = {"path": "src/shop", "hook": "library", "stale copy": "src/shop"}[how]
    venv.create(lay_out(root, package) / "env", symlinks=True)
    (packages,) = root.glob("env/lib/python*/site-packages")
    if how == "path":
        write(packages / "shop.pth", str(root / "src"))
    elif how == "hook":
        write(packages / "shop.pth", "import shop_hook")
        write(packages / "shop_hook.py", HOOK.format(str(root / package / "__init__.py")))
        origin = {"url": root.as_uri(), "dir_info": {"editable": True}}
        write(packages / "shop-1.dist-info/direct_url.json", json.dumps(origin))
    else:
        shutil.copytree(root / package, packages / "shop")
    write(root / "tests/run.py", "from shop.cart import total\nraise SystemExit(f'total: {total()}')")
    return package


@pytest.mark.parametrize("sandbox", [True, False])
@pytest.mark.parametrize("how", ["path", "hook", "stale copy"])
async def test_an_installed_package_is_imported_from_the_copy(mechanism, tmp_path, how, sandbox):  # noqa: F811
    file = f"{install(tmp_path, how)}/cart.py"
    result = await check(tmp_path, WRONG, "env/bin/python tests/run.py", file=file, sandbox=sandbox)
    assert result.reason.endswith("total: 0")


async def test_a_python_that_ignores_its_environment_never_gets_the_original(mechanism, tmp_path):  # noqa: F811
    file = f"{install(tmp_path, 'path')}/cart.py"
    subprocess.run([tmp_path / "env/bin/python", "-I", "-c", "import shop.cart"], check=True)  # Leaves bytecode.
    result = await check(tmp_path, WRONG, "env/bin/python -I tests/run.py", file=file)
    assert ("total: 0" if mechanism == "bubblewrap" else "PermissionError") in result.reason


async def test_a_script_and_a_full_path_lead_to_the_copy(project):
    write(project / "run.sh", '#!/bin/sh\ncd "$(dirname "$0")"\ncat shop/cart.py "$1"\nexit 1').chmod(0o755)
    result = await check(project, WRONG, f"./run.sh {project}/shop/cart.py", sandbox=False)
    assert result.reason.endswith(WRONG * 2)


async def test_what_is_copied(project, monkeypatch):
    monkeypatch.setenv("REDRAFT_HOME", str(project / "runs"))
    ignore(project, "data/\nkeys.json\n_version.py\n*.bin")
    left_out = [".env", "shop/.env", "env/pyvenv.cfg", "shop/__pycache__/a.pyc", "target/CACHEDIR.TAG", "runs/db"]
    left_out += ["data/big.csv", "keys.json", "tests/big.bin"]
    copied = ["README.md", "shop/_version.py", ".coveragerc", ".lint.toml", "samples/small.bin"]
    for name in (*left_out, *copied):
        write(project / name)
    line = "python -P shop/cart.py . tests --config=.lint.toml"
    found = printed(await check(project, LISTING, line, copy_files=(".coveragerc", "samples")))
    assert set(found) == {*copied, "shop/__init__.py", "shop/cart.py", "shop/prices.py", "tests/test_cart.py"}


async def test_rust_s_downloads_are_at_home_but_not_its_credentials(mechanism, project, monkeypatch):  # noqa: F811
    cargo = project.parent / "cargo"
    monkeypatch.setenv("CARGO_HOME", str(cargo))
    files = [write(cargo / "registry/crate", "crate"), write(cargo / "credentials.toml")]
    reads = [f"print(open(os.path.expanduser('~/.cargo/{file.relative_to(cargo)}')).read())" for file in files]
    assert printed(await check(project, trying(*reads))) == ["crate"]


async def test_a_project_in_a_folder_that_git_ignores_is_whole(project):
    ignore(project.parent, "*")
    assert printed(await check(project, reading("shop/tea.txt", write(project / "shop/tea.txt", "tea")))) == ["tea"]


async def test_links_stay_within_the_copy(mechanism, tmp_path):  # noqa: F811
    root = tmp_path / "project"
    file = f"{install(root, 'path')}/cart.py"
    secret = write(tmp_path / "private/key")
    links = {"key": secret, "private": secret.parent, "settings": write(root / ".env"), "src/shop/key": secret}
    for name, target in (links | {"alias": root / "src/shop", "loop": root}).items():
        (root / name).symlink_to(target)
    draft = reading("key", "private/key", "settings", "src/shop/key", secret, "alias/prices.py")
    assert printed(await check(root, draft, f"env/bin/python {file}", file=file)) == ["TEA", "=", "4"]


async def test_dependencies_and_large_data_are_read_in_place(mechanism, project, monkeypatch):  # noqa: F811
    monkeypatch.setattr(surveying, "MAX_MEGABYTES", 0.01)
    ignore(project, "node_modules\ndata")
    write(project / "node_modules/big/index.js", "big" + " " * 20_000)
    write(project / "node_modules/.bin/tool", "tool")
    write(project / "data/rows.csv", "rows" + " " * 20_000)
    (project / "node_modules/@own").mkdir()
    (project / "node_modules/@own/shop").symlink_to("../../shop")
    before = contents(project)
    files = ("node_modules/big/index.js", "node_modules/.bin/tool", "data/rows.csv")
    draft = trying(
        *(f"print(open({file!r}).read().strip()); open({file!r}, 'w')" for file in files),
        "print(os.path.samefile('node_modules/@own/shop/cart.py', 'shop/cart.py'))",
        "os.mkdir('node_modules/.cache'); print('cached')",
    )
    result = await check(project, draft, copy_files=(str(project / "data"),))
    assert (printed(result), contents(project)) == (["big", "tool", "rows", "True", "cached"], before)


@pytest.mark.parametrize("file", ["shop/cart.py", "alias/cart.py", "node_modules/big/index.js", "./new.py", "new/a.py"])
async def test_the_user_s_files_never_change(project, file):
    write(project / "node_modules/big/index.js")
    (project / "alias").symlink_to(project / "shop")
    before = contents(project)
    draft = "import shutil; shutil.rmtree('tests'); open('shop/prices.py', 'w')"
    assert (await check(project, draft, "python {draft}", file=file, sandbox=False)).passed
    assert contents(project) == before


@pytest.mark.parametrize("file", ["shop/cart.py", "./shop/cart.py"])
async def test_a_linter_s_messages_about_the_draft_are_placed(project, file):
    write(project / "other/cart.py", "import sys")
    result = await check(project, "A = 1\n\nimport os", "ruff check --isolated --select F401 .", file=file)
    assert [(fault.line, fault.quote) for fault in result.faults] == [(3, "import os")]


@pytest.mark.parametrize("said", ["home folder", "200 MB", "over 5 files", "link out of the project"])
def test_a_folder_that_cannot_be_copied_is_refused_before_any_call(project, endpoint, monkeypatch, said):
    if said == "home folder":
        monkeypatch.setenv("HOME", str(project))
    elif said == "200 MB":
        with (project / "film.mp4").open("wb") as sparse:
            sparse.truncate(201 * 1024 * 1024)
    elif said == "over 5 files":
        monkeypatch.setattr(surveying, "MAX_FILES", 5)
    else:
        (project / "shop").symlink_to((project / "shop").rename(project.parent / "shop"))
    job = write(project / "job.toml", "task = 't'\n[checks]\ncommand = 'pytest'\ndraft_file = 'shop/cart.py'")
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine(job)
    assert endpoint.requests == []


def test_the_digest_follows_source_and_tests_but_not_the_draft_or_outputs(project):
    job = "task = 't'\n[checks]\ncommand = 'pytest . shop/cart.py'\ndraft_file = 'shop/cart.py'"
    write(project / "job.toml", job)
    write(project / "tests/conftest.py", "import settings")

    def is_noticed(name):
        before = Recipe.of(project / "job.toml").code_digest
        write(project / name, "CHANGED = True")
        return Recipe.of(project / "job.toml").code_digest != before

    code = ["shop/prices.py", "shop/new.py", "tests/test_cart.py", "tests/cases.json", "settings.py", "pyproject.toml"]
    others = ["shop/cart.py", "fixed.py", "out/cart.py", "out.csv", "result.json", "log.txt", ".venv/lib/shop/a.py"]
    assert [name for name in (*code, *others) if is_noticed(name)] == code
