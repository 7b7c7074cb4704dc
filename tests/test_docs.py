"""The examples in the docs run, their links lead somewhere, and the references are complete."""

import re
import shlex
import shutil
import tomllib

import pytest

from redraft import InputError, Job, Settings
from redraft.cli import cli as commands
from redraft.core.job import Checks, Limits, Models, Sampling
from redraft.inputs.race_recipe import RaceRecipe
from redraft.inputs.recipe import Recipe
from tests.helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [
        pytest.param(code, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text("utf-8")))
    ]


@pytest.fixture
def checkout(cli, endpoint, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    endpoint.writer = lambda request: {"city": "Porto", "euros": 90} if request.schema else None


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(checkout, code):
    names = {"__name__": "__main__"}
    exec(code, names)
    assert getattr(names.get("result"), "error", None) is None


@pytest.mark.parametrize("code", blocks("sh"))
def test_shell_examples_run(checkout, cli, monkeypatch, code):
    for line in code.splitlines():
        program, *words = shlex.split(line, comments=True)
        if program == "export":
            for name, _, value in (word.partition("=") for word in words):
                monkeypatch.setenv(name, value)
            assert Settings.from_env() != Settings()
        elif program == "redraft":
            ran = cli(*words)
            assert ran.exit_code in (0, 3), ran.stderr
        else:
            assert program in ("make", "pip"), "use a `console` block for what cannot run here"


def plan_race(fields):
    names = re.findall(r"\{\{ *(\w+) *\}\}", str(fields))
    RaceRecipe.of(fields).plan(dict.fromkeys(names, "x")).check_inputs()


def test_an_invalid_race_in_the_docs_would_be_caught():
    with pytest.raises(InputError, match="nonsense"):
        plan_race({"models": ["a"], "nonsense": 1, "runs": -4})


@pytest.mark.parametrize("code", blocks("toml"))
def test_toml_examples_are_valid(code):
    fields = tomllib.loads(code)
    if isinstance(fields.get("models"), list):
        plan_race(fields)
    else:
        recipe = Recipe.of(fields)
        assert recipe.render(dict.fromkeys(recipe.template().names, "x"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_every_key_setting_and_command_is_documented():
    jobs, operating, cli = ((ROOT / "docs" / f"{name}.md").read_text("utf-8") for name in ("jobs", "operating", "cli"))
    jobs += (ROOT / "docs" / "checks.md").read_text("utf-8")
    keys = [key for table in (Job, Checks, Limits, Models, Sampling) for key in table.model_fields]
    keys.remove("stored_context")  # Only a batch sets it.
    settings = Settings.model_fields.keys() - {"openai", "endpoints"}
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", jobs)] == []
    assert [name for name in settings if f"REDRAFT_{name.upper()}" not in operating] == []
    assert [name for name in commands.commands if f"`{name}" not in cli] == []
