"""The entry points' parameters as Python shows them: signatures, docstrings and type stubs."""

import textwrap
from collections.abc import Mapping
from inspect import Parameter as Argument
from inspect import Signature

from ids_mlflow.settings.parameter import Parameter, as_text

FLOWS = ("data", "val_data", "test_data")
_PATHS = ("schema", "label_map", "label_rules", "settings", "output", "config", "model", "allow")
QUIET = {"quiet": Parameter("Print nothing.", bool, False)}


def annotation(name: str, parameter: Parameter) -> str:
    if name in (*FLOWS, *_PATHS):
        one = "Flows" if name in FLOWS else "StrPath"
        one += " | Result" * (name == "model")
    elif parameter.role:
        one = "Component"
    elif parameter.choices:
        one = f"Literal[{', '.join(map(repr, parameter.choices))}]"
    else:
        one = parameter.kind.__name__
    several = f"{one} | Sequence[{one}]" + " | str" * (one not in ("str", "Component"))
    return (several if parameter.many else one) + " | None" * (not parameter.required)


def signature(parameters: Mapping[str, Parameter]) -> Signature:
    arguments = [
        Argument(
            name,
            Argument.KEYWORD_ONLY,
            default=Argument.empty if parameter.required else parameter.default,
        )
        for name, parameter in parameters.items()
    ]
    own = [Argument("component_parameters", Argument.VAR_KEYWORD)] * ("method" in parameters)
    return Signature(arguments + own)


def described(parameter: Parameter) -> str:
    choices = f" One of: {parameter.expects}." if parameter.choices else ""
    default = as_text(parameter.default)
    return parameter.help + choices + (f" Default: {default}." if default else "")


def with_parameters(docstring: str, parameters: Mapping[str, Parameter], example: str = "") -> str:
    """The docstring with a section on these, ahead of any sections that it has."""
    lines = [
        f"{name}\n{textwrap.indent(textwrap.fill(described(parameter), 88), '    ')}"
        for name, parameter in parameters.items()
    ]
    summary, _, rest = docstring.partition("\n\n")
    shown = f"Examples\n--------\n>>> {example}  # doctest: +SKIP" if example else ""
    sections = [summary, "\n".join(["Parameters", "-" * 10, *lines]), rest, shown]
    return "\n\n".join(filter(None, sections))
