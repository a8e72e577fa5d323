"""A user's object as source code that stands alone, for a model or another process to run."""

import ast
import builtins
import sys
import threading
from dataclasses import dataclass
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from ids_mlflow._utils.digest import digest
from ids_mlflow._utils.distributions import requirements_of
from ids_mlflow._utils.source import COMPONENT, imports_in, sources_of

_LOADING = threading.RLock()


@dataclass(frozen=True)
class Bundle:
    """By name, the source of modules. The first builds the object; the others are the user's own.

    They are loaded under a prefix made from their text, so that two versions of one module can
    be at work in one process, and neither is confused with a module on the path.
    """

    sources: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, component: object) -> Self:
        return cls(tuple(sources_of(component).items()))

    @property
    def digest(self) -> str:
        return digest(self.sources)

    def requirements(self) -> list[str]:
        """Pins of the libraries that the code imports."""
        own = {name.partition(".")[0] for name, _ in self.sources}
        imported = {
            module.partition(".")[0]
            for name, text in self.sources
            for module in imports_in(ast.parse(text), name.rpartition(".")[0])
        }
        return requirements_of(imported - own)

    def load(self) -> Any:
        with _LOADING:
            return getattr(self._module(self.sources[0][0]), COMPONENT)

    def save(self, folder: Path) -> list[str]:
        """Write a file per module, and return the names that `read` takes."""
        for name, text in self.sources:
            (folder / f"code.{name}.py").write_bytes(text.encode())
        return [name for name, _ in self.sources]

    @classmethod
    def read(cls, folder: Path, names: list[str]) -> Self:
        return cls(tuple((n, (folder / f"code.{n}.py").read_bytes().decode()) for n in names))

    def _module(self, name: str) -> ModuleType:
        private = f"_ids_plugin_{self.digest}_{name.replace('.', '__')}"
        with _LOADING:
            if private not in sys.modules:
                # Registered, since dataclasses and stored objects find their module by its name.
                module = sys.modules[private] = ModuleType(private)
                stored = self._stored_name(name)
                vars(module).update(
                    __builtins__=vars(builtins) | {"__import__": self._import},
                    __package__=stored.rpartition(".")[0],
                )
                try:
                    text = dict(self.sources).get(stored, "")
                    exec(compile(text, f"<{name}>", "exec", dont_inherit=True), vars(module))
                except BaseException:
                    del sys.modules[private]
                    raise
            return sys.modules[private]

    def _stored_name(self, name: str) -> str:
        return name if name in dict(self.sources) else f"{name}.__init__"

    def _holds(self, name: str) -> bool:
        return self._stored_name(name) in dict(self.sources)

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        """`__import__`, with the bundle's modules before any others."""
        if level:
            name = resolve_name("." * level + name, globals["__package__"])
        if not self._holds(name):
            return builtins.__import__(name, {}, {}, fromlist)
        top, *below = name.split(".")
        module, reached = self._module(top), top
        for part in below:
            reached += f".{part}"
            parent, module = module, self._module(reached)
            vars(parent).setdefault(part, module)
        for part in fromlist or ():
            if not hasattr(module, part) and self._holds(f"{name}.{part}"):
                setattr(module, part, self._module(f"{name}.{part}"))
        return module if fromlist else self._module(top)
