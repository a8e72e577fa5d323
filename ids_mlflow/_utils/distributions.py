"""Which modules are libraries that pip can fetch, and which are a user's own."""

import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import Distribution, distribution, packages_distributions, version
from importlib.util import find_spec
from pathlib import Path


def is_own(module: str) -> bool:
    """Whether it is found here, but came neither with Python, nor from an index, nor is ours."""
    top = module.partition(".")[0]
    if top == "__main__":
        return True
    if top in sys.stdlib_module_names or top == "ids_mlflow":
        return False
    spec = getattr(sys.modules.get(top), "__spec__", None) or find_spec(top)
    if spec is None:
        return False
    place = Path(spec.origin or next(iter(spec.submodule_search_locations or ()), ""))
    return not any(_is_library(distribution(name), place) for name in _providers().get(top, ()))


def requirements_of(modules: Iterable[str]) -> list[str]:
    tops = set(modules) - sys.stdlib_module_names - {"ids_mlflow"}
    if "keras" in tops:  # which does not require a backend
        tops.add("tensorflow")
    return pinned(sorted({name for top in tops for name in _providers().get(top, ())}))


def pinned(distributions: Iterable[str]) -> list[str]:
    return [f"{name}=={version(name)}" for name in distributions]


def _is_library(installed: Distribution, place: Path) -> bool:
    root = Path(str(installed.locate_file("")))
    installer = (installed.read_text("INSTALLER") or "").strip()
    return (
        place.is_relative_to(root)
        and bool(installer or root.name in ("site-packages", "dist-packages"))
        # pip records a folder, file or repository as the origin (PEP 610). So do conda's builds.
        and (installer == "conda" or not installed.read_text("direct_url.json"))
        and not any(point.group.startswith("ids_mlflow.") for point in installed.entry_points)
    )


_providers = cache(packages_distributions)
