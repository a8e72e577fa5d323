"""The command line: a command per entry point, and a few for housekeeping."""

import os
import re
import sys
import traceback
from typing import Any

import click

import ids_mlflow
from ids_mlflow._utils import cache
from ids_mlflow._utils.console import show_table
from ids_mlflow._utils.plaintext import without_passwords
from ids_mlflow._utils.process import own_process
from ids_mlflow.datasets.catalog import DATASETS
from ids_mlflow.datasets.source import present
from ids_mlflow.errors import IdsMlflowError
from ids_mlflow.settings.entry_points import ENTRY_POINTS, EntryPoint
from ids_mlflow.settings.parameter import Parameter, as_text
from ids_mlflow.workflows.signatures import QUIET


@click.group(
    context_settings={
        "help_option_names": ["-h", "--help"],
        "max_content_width": 100,
        "token_normalize_func": lambda token: token.replace("_", "-"),
    }
)
@click.version_option(ids_mlflow.__version__)
def cli() -> None:
    """Intrusion detection by images, tracked with MLflow.

    Set IDS_MLFLOW_DEBUG=1 to see the traceback of an error.
    """


def _option(name: str, parameter: Parameter) -> click.Option:
    # Values stay text here: the entry point checks them, as it does for Python callers.
    default = as_text(parameter.default)
    choices = f" One of: {parameter.expects}." if parameter.choices else ""
    kind = {int: "N", float: "X", bool: "[BOOL]"}.get(parameter.kind, "TEXT")
    # `--explain` is a flag, but `mlflow run` always passes a value.
    flag: dict[str, Any] = (
        {"is_flag": False, "flag_value": "true"} if parameter.kind is bool else {}
    )
    return click.Option(
        [f"--{name.replace('_', '-')}"],
        metavar=kind + ",..." * parameter.many,
        help=parameter.help + choices + (f" [default: {default}]" if default else ""),
        **flag,
    )


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Also takes --method__NAME and --network__NAME, whose names only the component knows."""
        own, others, words = {}, [], iter(args)
        for word in words:
            if found := re.fullmatch(r"--(method|network)(?:__|--)([\w-]+)(?:=(.*))?", word):
                role, key, value = found.groups()
                if value is None and (value := next(words, None)) is None:
                    ctx.fail(f"Option {word!r} requires an argument.")
                own[f"{role}__{key}"] = value
            else:
                others.append(word)
        rest = super().parse_args(ctx, others)
        ctx.params |= own
        return rest


def _command(name: str, entry: EntryPoint) -> click.Command:
    return _Command(
        name,
        callback=lambda **given: getattr(ids_mlflow, name)(**given),
        params=[_option(*item) for item in (entry.parameters | QUIET).items()],
        help=entry.help,
        short_help=entry.help,
        epilog="A component's own parameter goes as --method__NAME or --network__NAME."
        if "imaging" in entry.stages
        else None,
    )


for _name, _entry in ENTRY_POINTS.items():
    cli.add_command(_command(_name, _entry))


@cli.command()
def datasets() -> None:
    """List the named data sets, and whether each is present."""
    for dataset in DATASETS.values():
        if not dataset.source:
            continue
        found = present(dataset, dataset.train)
        absent = (
            "absent; downloaded on first use"
            if dataset.train.downloads
            else "absent; get it from its source"
        )
        state = (
            "generated"
            if dataset.synthetic
            else f"present in {found[0].parent}"
            if found
            else absent
        )
        click.echo(f"{dataset.name}: {state}")
        for title in ("source", "licence", "citation"):
            if text := getattr(dataset, title):
                click.echo(f"  {title}: {text}")


@cli.command("cache")
@click.argument("action", type=click.Choice(["list", "clear"]), default="list")
def cache_command(action: str) -> None:
    """List or clear the cached stages. Downloads are kept."""
    if action == "clear":
        click.echo(f"Freed {cache.clear() / 1e6:,.1f} MB")
        return
    sizes = {folder.name: size for folder, size in cache.entries().items()}
    rows = [*sizes.items(), ("total", sum(sizes.values()))]
    show_table(
        [(f"in {cache.root()}", "MB"), *((name, f"{size / 1e6:,.1f}") for name, size in rows)]
    )


@cli.command()
@click.option("--port", default=5000, show_default=True)
def ui(port: int) -> None:
    """Open the MLflow UI of the store that runs are logged to, on loopback."""
    from ids_mlflow.tracking.ui import serve

    serve(port)


def main() -> None:
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    own_process()
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]
    try:
        cli.main(prog_name="ids-mlflow", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        _fail(error.format_message(), 2)
    except click.Abort:
        _fail("interrupted", 130)
    except Exception as error:
        if os.environ.get("IDS_MLFLOW_DEBUG"):
            sys.exit(without_passwords(traceback.format_exc()))
        expected = isinstance(error, IdsMlflowError)
        _fail(
            str(error)
            if expected
            else f"{type(error).__name__}: {error} (IDS_MLFLOW_DEBUG=1 shows more)",
            1,
        )


def _fail(message: str, status: int) -> None:
    click.echo(f"Error: {without_passwords(' '.join(message.split()))}", err=True)
    sys.exit(status)
