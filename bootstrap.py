"""Run a command in the project's own environment, which is set up in .venv on first use.

    python3 bootstrap.py mlflow run . -e train -P method=gabor --env-manager local
    python3 bootstrap.py pytest

It needs nothing but Python, 3.11 to 3.14.
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
POSIX = os.name == "posix"
PROGRAMS = ENVIRONMENT / ("bin" if POSIX else "Scripts")
PYTHONS = ("3.11", "3.12", "3.13", "3.14")  # those that pyproject.toml accepts
DEVELOPMENT_TOOLS = ("pytest", "ruff", "mypy", "optuna-dashboard")


def install(extras: str) -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    done = ENVIRONMENT / f"installed{extras}"
    digest = hashlib.sha256(wanted + bytes(ROOT)).hexdigest()
    if done.exists() and done.read_text() == digest:
        return
    print(f"Installing into {ENVIRONMENT}; this takes a few minutes, once", file=sys.stderr)
    if not shutil.which("pip", path=str(PROGRAMS)):
        venv.create(ENVIRONMENT, with_pip=True, symlinks=POSIX)
    pip = [
        str(PROGRAMS / "python"),
        "-Wignore:Editable installation",  # setuptools' ten lines, which a new pip passes on
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
    ]
    if subprocess.call([*pip, "-c", "constraints.txt", "-e", f".{extras}"], cwd=ROOT):
        sys.exit("Error: the installation failed; pip's message above says why")
    done.write_text(digest)


def main(command: "list[str]") -> None:
    running = ".".join(map(str, sys.version_info[:2]))
    if running not in PYTHONS:
        sys.exit(
            f"Error: this is Python {running}, and the libraries need {PYTHONS[0]} to "
            f"{PYTHONS[-1]}; run bootstrap.py with one of those"
        )
    if not command:
        sys.exit(__doc__)
    install("[dev]" if command[0] in DEVELOPMENT_TOOLS else "")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
    os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "ERROR")
    if command[:2] == ["mlflow", "run"]:  # so that the store is created whole or not at all
        command = ["python", "-m", "ids_mlflow.tracking.launcher", *command[1:]]
    program = shutil.which(command[0])
    if not program:
        sys.exit(f"Error: there is no program {command[0]!r}")
    if POSIX:
        os.execv(program, [program, *command[1:]])
    # Windows has no exec: the shell would go on while the program still runs.
    sys.exit(subprocess.call([program, *command[1:]]))


if __name__ == "__main__":
    main(sys.argv[1:])
