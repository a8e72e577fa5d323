"""Write the source code that rebuilds an object: its definition, and only what that uses.

So the rest of a notebook or module, with its data and its heavy imports, stays behind.
"""

import ast
import inspect
import linecache
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, partial
from importlib.util import find_spec, resolve_name
from symtable import SymbolTable, symtable
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numpy as np

from ids_mlflow._utils.distributions import is_own
from ids_mlflow.errors import SettingsError

COMPONENT = "COMPONENT"  # the name that the code gives to the object
_MAX_ARRAY_CELLS = 100_000


def sources_of(component: object) -> dict[str, str]:
    """By name, a module that builds the object, then the user's own modules that it imports."""
    home = _home_of(component)
    package = getattr(sys.modules.get(home), "__package__", None) or ""
    try:
        text = _Writer(home).module(component)
    except SettingsError:
        if home == "__main__":
            raise
        text = _Writer(None).module(component)  # which imports the whole module instead
    sources = {f"{package}._component".lstrip("."): text}
    waiting = [*imports_in(ast.parse(text), package)]
    while waiting:
        if (found := _own_source(waiting.pop(0))) and found[0] not in sources:
            name, sources[name] = found
            waiting += imports_in(ast.parse(sources[name]), name.rpartition(".")[0])
    return sources


def imports_in(tree: ast.AST, package: str) -> Iterator[str]:
    """All that may be an imported module, each after its parents."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = ""
            if isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), package) + "."
            for alias in node.names:
                parts = (base + alias.name).split(".")
                yield from (".".join(parts[: at + 1]) for at in range(len(parts)))


class _Writer:
    """Copies the definitions of the module `home`, and imports all others."""

    def __init__(self, home: str | None) -> None:
        self._home = home
        self._lines = ["from __future__ import annotations"]
        self._bound: dict[str, object] = {}

    def module(self, component: object) -> str:
        last = f"{COMPONENT} = {self._expression(component)}"
        return "\n\n".join([*dict.fromkeys(self._lines), last]) + "\n"

    def _expression(self, value: Any) -> str:
        kind = type(value)
        if kind in (bool, int, str, bytes, type(None), range):
            return repr(value)
        if kind is float:
            return repr(value) if np.isfinite(value) else f"float('{value}')"
        if kind in (list, tuple, set, frozenset):
            items = [f"{self._expression(item)}, " for item in value]
            ordered = items if kind in (list, tuple) else sorted(items)
            return f"{kind.__name__}([{''.join(ordered)}])"
        if kind is dict:
            pairs = (map(self._expression, pair) for pair in value.items())
            return "{" + ", ".join(map(": ".join, pairs)) + "}"
        if isinstance(value, np.ndarray | np.generic) and value.size <= _MAX_ARRAY_CELLS:
            cells = self._expression(value.tolist())
            return f"{self._expression(np.array)}({cells}, '{value.dtype.str}')[()]"
        if kind is partial:
            return self._call(partial, (value.func, *value.args), value.keywords)
        if hasattr(kind, "get_params"):
            return self._call(kind, (), value.get_params(deep=False))
        if self._is_copied(value):
            return self._definition(value)
        return self._imported(value)

    def _call(self, function: object, arguments: tuple, keywords: dict[str, Any]) -> str:
        named = (f"{name}={self._expression(value)}" for name, value in keywords.items())
        listed = ", ".join([*map(self._expression, arguments), *named])
        return f"{self._expression(function)}({listed})"

    def _is_copied(self, value: Any) -> bool:
        if not (callable(value) and hasattr(value, "__qualname__")):
            return False
        module = getattr(value, "__module__", None)
        return module in (self._home, "__main__") or "<" in value.__qualname__

    def _imported(self, value: Any) -> str:
        module, name = getattr(value, "__module__", None), getattr(value, "__name__", "")
        # From the shortest path that has it, which is the public one.
        parts = (module or "numpy").split(".")  # some of NumPy's functions name no module
        for path in (".".join(parts[: at + 1]) for at in range(len(parts))):
            if getattr(sys.modules.get(path), name, self) is value:
                alias = f"_{path.replace('.', '_')}_{name}"
                self._lines.append(f"from {path} import {name} as {alias}")
                return alias
        raise SettingsError(
            f"it uses a {type(value).__name__} from outside its code; "
            "make that inside the class or function, or move it all to a module"
        )

    def _definition(self, value: Any) -> str:
        node, scope = _syntax_and_scope(value)
        if isinstance(node, ast.Lambda):  # as a named function, which can be stored by its name
            head = f"def _lambda_{len(self._bound)}({ast.unparse(node.args)})"
            node = cast(Any, ast.parse(f"{head}: return {ast.unparse(node.body)}").body[0])
        if self._bind(node.name, value):
            text = ast.unparse(node)
            if isinstance(value, type):
                _check_unpatched(value, node)
            for name in _free_names(text):
                if name in scope:
                    self._provide(name, scope[name], node)
            self._lines.append(text)
        return node.name

    def _provide(self, name: str, value: object, user: ast.AST) -> None:
        if isinstance(value, ModuleType):
            self._bind(name, value)
            self._lines.append(f"import {value.__name__} as {name}")
            # Submodules such as `scipy.signal`, which may need an import of their own.
            for used in (ast.unparse(n) for n in ast.walk(user) if isinstance(n, ast.Attribute)):
                path = value.__name__ + used.removeprefix(name)
                if used.startswith(f"{name}.") and path in sys.modules:
                    self._lines.append(f"import {path} as _")
        elif self._is_copied(value) and getattr(value, "__name__", None) == name:
            self._definition(value)
        elif self._bind(name, value):
            self._lines.append(f"{name} = {self._expression(value)}")

    def _bind(self, name: str, value: object) -> bool:
        """Whether the name is new."""
        is_new = name not in self._bound
        if self._bound.setdefault(name, value) is not value:
            raise SettingsError(f"it uses two things named {name}; define it anew, or rename one")
        return is_new


def _home_of(component: Any) -> str:
    while isinstance(component, partial):
        component = component.func
    return component.__module__ if is_own(component.__module__) else "__main__"


def _syntax_and_scope(value: Any) -> tuple[Any, dict[str, Any]]:
    """The definition of a class or function, and the values of the names around it."""
    members = vars(value).values() if isinstance(value, type) else [value]
    members = [inspect.unwrap(getattr(member, "fget", member)) for member in members]
    functions = [
        member
        for member in members
        if isinstance(member, FunctionType)
        and member.__qualname__.startswith(value.__qualname__)
        and member.__globals__.get("__name__") == value.__module__
    ]
    scope = dict(getattr(sys.modules.get(value.__module__), "__dict__", {}))
    for function in functions:
        scope |= function.__globals__
    for function in functions:
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            with suppress(ValueError):  # an empty cell
                scope[name] = cell.cell_contents
    # A notebook's class names no file, but each of its methods names its cell.
    places: list[tuple[str, CodeType | None]] = [
        (f.__code__.co_filename, f.__code__) for f in functions
    ]
    for file, code in places or [(scope.get("__file__", ""), None)]:
        if nodes := _candidates(_text_of(file), value.__name__, code):
            return nodes[-1], scope
    raise SettingsError(
        f"the source code of {value.__name__} cannot be found; define it in a file or a notebook"
    )


def _check_unpatched(kind: type, node: ast.ClassDef) -> None:
    """A method that was put in afterwards is not in the source."""
    assigned = {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
    for name, member in vars(kind).items():
        if isinstance(member, FunctionType) and not name.startswith("__") and name not in assigned:
            function = inspect.unwrap(member)
            if "." not in function.__qualname__ or function.__name__ == "<lambda>":
                raise SettingsError(f"{kind.__name__}.{name} is set outside the class; move it in")


def _candidates(text: str, name: str, code: CodeType | None) -> list[Any]:
    """The definitions of that name; of several, those that hold the code."""
    try:
        tree = _parse(text)
    except SyntaxError:
        return []
    kinds = (ast.ClassDef, ast.FunctionDef, ast.Lambda)
    named: list[Any] = [
        n for n in ast.walk(tree) if isinstance(n, kinds) and getattr(n, "name", "<lambda>") == name
    ]
    if code is None or (len(named) < 2 and name != "<lambda>"):
        return named
    # Where the instructions stand. Those that Python adds have no width.
    spans: list[Any] = [p for p in code.co_positions() if p[3] and p[2] != p[3]]
    line, column = (spans[-1][0], spans[-1][2]) if spans else (code.co_firstlineno + 1, 0)
    return [
        node
        for node in named
        if (node.lineno, node.col_offset) <= (line, column) < (node.end_lineno, node.end_col_offset)
    ]


_parse = lru_cache(16)(ast.parse)


def _text_of(file: str) -> str:
    if file == "<string>" and "-c" in sys.orig_argv[:-1]:
        return sys.orig_argv[sys.orig_argv.index("-c") + 1]
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


def _free_names(text: str) -> list[str]:
    def names_in(table: SymbolTable) -> Iterator[str]:
        yield from (
            s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()
        )
        for child in table.get_children():
            yield from names_in(child)

    table = symtable(f"from __future__ import annotations\n{text}", "<component>", "exec")
    return sorted({name for name in names_in(table) if not name.startswith("__")})


def _own_source(module: str) -> tuple[str, str] | None:
    """The name that a module of the user's is stored by, and its text."""
    if not is_own(module):
        return None
    try:
        spec = find_spec(module)
    except (ImportError, ValueError):  # a name within a module, or `__main__`
        return None
    if spec is None:
        return None
    if spec.origin and not spec.origin.endswith(".py"):
        raise SettingsError(f"{module} is compiled code; install it from a package index")
    name = module if spec.submodule_search_locations is None else f"{module}.__init__"
    return name, _text_of(spec.origin) if spec.origin else ""
