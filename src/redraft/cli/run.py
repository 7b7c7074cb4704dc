"""Commands that write a job or run one."""

from pathlib import Path
from typing import Any

import click

from redraft.cli import options
from redraft.cli.group import say
from redraft.cli.kinds import DISPLAYS, open_stored
from redraft.cli.printing import print_result, print_round
from redraft.core.errors import InputError
from redraft.system.files import reason

PACKAGED = Path(__file__).parent


@click.command()
@options.model
@options.as_json
def demo(model: str | None, as_json: bool) -> None:
    """Run a packaged example.

    With no model configured, it downloads a small open one and runs it on this computer.
    """
    from redraft.client.starting import Attach
    from redraft.inputs.recipe import Recipe
    from redraft.runs.refining import refine_recipe
    from redraft.system.settings import Settings
    from redraft.system.threads import blocking

    model = model or Settings.from_env().default_model or "local"
    recipe = Recipe.of(PACKAGED / "demo.toml", model=model)
    job = recipe.render()
    say(f"Model: {model}" + (" (a small open model, run on this computer)" if model == "local" else ""))
    forbidden = " or ".join(f'"{word}"' for word in job.checks.forbids)
    style = f"no sentence of over {job.checks.max_sentence_words} words, and no {forbidden}"
    say("\n".join([f"Task: {job.task}", f"Checks: {style}", *(f"Must: {must}" for must in job.musts)]))
    say(f"Start: {job.start}")
    result = blocking(refine_recipe)(recipe, {}, Attach.BY_FINGERPRINT, None, print_round)
    print_result(result, as_json)
    raise SystemExit(result.exit == "error")  # The demo has worked whichever limit ends it.


@click.command()
@click.argument("file", metavar="JOB.toml", type=options.FILE)
def init(file: Path) -> None:
    """Write a commented job file to start from."""
    try:
        with file.open("xb") as new:
            new.write((PACKAGED / "starter.toml").read_bytes())
    except OSError as error:
        raise InputError(f"cannot create {file}: {reason(error)}") from None
    say(f"Wrote {file}. Edit it, then: redraft run {file}")


@click.command()
@click.argument("file", metavar="[JOB.toml]", type=options.FILE, required=False)
@click.option("--task", help="What to write.")
@click.option(
    "--must", "musts", multiple=True, help="A criterion that is met or not, beside those of the file. Repeatable."
)
@click.option("--quality", "qualities", multiple=True, help="A criterion that is graded from 1 to 5. Repeatable.")
@click.option("--from", "start", type=options.FILE, help="Start from the draft in this file. - is standard input.")
@options.variables
@options.job_overrides
@click.option("--review", is_flag=True, default=None, help="Wait for a person before finishing.")
@click.option("--id", help="The run's ID. If that run exists, this gives its result and pays nothing again.")
@options.task_queue
@options.as_json
def run(
    file: Path | None,
    start: Path | None,
    variables: dict[str, str],
    id: str | None,
    task_queue: str | None,
    as_json: bool,
    **flags: Any,
) -> None:
    """Refine one draft.

    Repeating an interrupted command carries on with its run.

    \b
    redraft run pitch.toml --var city=Lisbon
    redraft run --task "Name a bakery." --must "is a pun" --model local
    """
    if not (file or start or flags["task"]):
        raise click.UsageError("Give a job file, or --task and --must. `redraft init JOB.toml` writes a job file.")
    from redraft.client.starting import Attach
    from redraft.inputs.recipe import Recipe
    from redraft.runs.refining import refine_recipe
    from redraft.system.threads import blocking

    recipe = Recipe.of(file, start=start, **options.given(flags))
    result = blocking(refine_recipe)(
        recipe, variables, Attach.BY_FINGERPRINT if id is None else id, task_queue, print_round
    )
    DISPLAYS["run"].finish(result, as_json)


@click.command()
@options.stored_id()
@click.option("--max-rounds", type=int, help="For a finished run: this many more edits.")
@click.option("--out", type=options.PATH, help="For a batch: the file or folder for the rows with their results.")
@options.force
@options.model
@options.judge
@options.bar
@options.as_json
def resume(id: str, as_json: bool, **flags: Any) -> None:
    """Carry on with a run, a batch, a race or a calibration.

    An unfinished run goes on from where it was. One that ended as `error` goes on from its best draft, and so does
    any other finished run that is given --max-rounds.
    """
    from redraft.system.threads import blocking

    handle, display = open_stored(id)
    with display.listening() as listener:
        result = blocking(handle.resume)(listener, **options.given(flags))
    display.finish(result, as_json)
