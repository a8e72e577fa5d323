"""From a name to an imager, a network or a classifier: built-ins and plug-ins alike.

A component is a built-in's name, an entry point's name, `module:name`, or the object itself.
Nothing is imported until it is needed.
"""

import inspect
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache, partial
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from types import MappingProxyType
from typing import Any, NamedTuple, Self

from ids_mlflow._utils.bundle import Bundle
from ids_mlflow._utils.digest import digest
from ids_mlflow.errors import SettingsError, blamed_on, suggestion


class Method(NamedTuple):
    imager: str | None  # a class of `imaging`, in the module of its name
    # Passed to its constructor, less the imager's name: gabor_sigma is Gabor(sigma=...).
    settings: tuple[str, ...] = ()
    classifier: str = "cnn"


class Network(NamedTuple):
    function: str  # in `classifiers.cnn.architectures`
    defaults: Mapping[str, tuple[int, ...]]
    settings: tuple[str, ...] = ("filters", "dense_widths", "dropout", "activation", "pooling")


_LAYOUT = ("image_size", "layout", "collisions")
_KERNELS = "kernel_size wavelength orientation aspect_ratio sigma phase orientations scales"
_GABOR = (*_LAYOUT, *(f"gabor_{name}" for name in _KERNELS.split()))

METHODS = {
    "gabor": Method("Gabor", _GABOR),
    "deepinsight": Method("DeepInsight", _LAYOUT),
    "pad": Method("Pad", ("pad_length",)),
    "square": Method("Square"),
    "gray": Method("Gray"),
    "rgb": Method("RGB"),
    "fft": Method("FFT", ("fft_points",)),
    "stft": Method("STFT", ("stft_window", "stft_hop", "stft_scale")),
    "igtd": Method("IGTD", ("image_size",)),
    "forest": Method(None, classifier="forest"),
    "boosting": Method(None, classifier="boosting"),
    "mlp": Method(None, classifier="mlp"),
    "ensemble": Method("Gabor", _GABOR, "ensemble"),
}
# Of task=anomaly, which has no other. It is no candidate in a comparison of methods.
ANOMALY_METHOD = "novelty"
_ALL_METHODS = METHODS | {ANOMALY_METHOD: Method(None, classifier="abstain")}
NETWORKS = {
    "conv1": Network("conv1", {"filters": (32,), "dense_widths": (128, 64)}),
    "conv3": Network("conv3", {"filters": (16, 16, 16), "dense_widths": (128, 64)}),
    "id-ie-cnn": Network("id_ie_cnn", {"filters": (6, 16), "dense_widths": (120, 80)}),
}
# Each in the module of its name in `classifiers`.
CLASSIFIERS = {
    "cnn": "CNN",
    "forest": "Forest",
    "boosting": "Boosting",
    "mlp": "MLP",
    "ensemble": "Ensemble",
    "abstain": "Abstain",
}
# By the setting that chooses among them.
BUILT_IN: dict[str, Mapping[str, Method | Network]] = {"method": _ALL_METHODS, "network": NETWORKS}


class Plugin(str):
    """The name of a user's component, with its code. So it goes wherever settings go."""

    code: Bundle

    @classmethod
    def named(cls, name: str, code: Bundle) -> Self:
        plugin = cls(name)
        plugin.code = code
        return plugin


def find(role: str, given: Any) -> str:
    """The built-in's name or the `Plugin` that `given` stands for as a "method" or "network"."""
    if isinstance(given, Plugin):
        return given
    if not isinstance(given, str):
        return _plugin(role, _name_of(given), given)
    name = given.strip()
    if (word := name.lower().replace("_", "-")) in BUILT_IN[role]:
        return word
    installed = _installed(role)
    if ":" not in name and name not in installed:
        known = suggestion(word, [*BUILT_IN[role], *installed])
        raise SettingsError(f"{role}={name} is unknown; {known}; your own goes as module:name")
    remedy = "check the name, and install its module or put its folder on PYTHONPATH"
    with _working_folder_on_path():
        with blamed_on(f"{role}={name} cannot be imported", remedy):
            component = resolve_name(installed.get(name, name))
        return _plugin(role, name, component)


def distinct(names: Iterable[str]) -> list[str]:
    """Each component once. Of several objects of one class, the later ones get a number."""
    found: dict[object, str] = {}
    seen: Counter[str] = Counter()
    for name in names:
        if not isinstance(name, Plugin):
            found[name] = name
        elif (key := (name, name.code)) not in found:
            seen[name] += 1
            found[key] = Plugin.named(f"{name}-{seen[name]}", name.code) if seen[name] > 1 else name
    return [*found.values()]


def method_of(name: str) -> Method:
    """A plug-in makes images for the CNN."""
    return _ALL_METHODS.get(name, Method(name))


def imager_class(method: str) -> Any:
    name = str(METHODS[method].imager)
    return resolve_name(f"ids_mlflow.imaging.{name.lower()}:{name}")


def classifier_class(name: str) -> Any:
    return resolve_name(f"ids_mlflow.classifiers.{name}:{CLASSIFIERS[name]}")


def network_function(network: str) -> Any:
    if isinstance(network, Plugin):
        return network.code.load()
    return resolve_name(f"ids_mlflow.classifiers.cnn.architectures:{NETWORKS[network].function}")


def settings_of(role: str, name: str) -> dict[str, str]:
    """By parameter of a built-in, the setting that holds it."""
    own = BUILT_IN[role][name].settings if name in BUILT_IN[role] else ()
    prefix = f"{method_of(name).imager}_".lower()
    return {setting.removeprefix(prefix): setting for setting in own}


def defaults_of(role: str, name: str) -> Mapping[str, Any]:
    """The parameters of a component that no setting holds, with their defaults."""
    if isinstance(name, Plugin):
        return _plugin_defaults(role, name.code)
    if role == "method" and (classifier := method_of(name).classifier) != "cnn":
        parameters = classifier_class(classifier).PARAMETERS
        return {key: parameter.default for key, parameter in parameters.items()}
    return {}


def code_digest(method: str) -> str:
    """Changes when the code of an imaging method is edited."""
    if isinstance(method, Plugin):
        return method.code.digest
    files = sorted(Path(__file__).with_name("imaging").glob("*.py"))
    return digest([file.read_text(encoding="utf-8") for file in files])


@contextmanager
def _working_folder_on_path() -> Iterator[None]:
    """`python` looks there for modules, but a console script does not."""
    sys.path.append(folder := str(Path.cwd()))
    try:
        yield
    finally:
        del sys.path[-1 - sys.path[::-1].index(folder)]


@cache
def _installed(role: str) -> dict[str, str]:
    return {point.name: point.value for point in entry_points(group=f"ids_mlflow.{role}s")}


def _name_of(component: Any) -> str:
    while isinstance(component, partial):
        component = component.func
    named = component if hasattr(component, "__name__") else type(component)
    return f"{named.__module__}:{named.__name__.strip('<>')}"


def _plugin(role: str, name: str, component: Any) -> Plugin:
    if role == "method" and not all(hasattr(component, a) for a in ("get_params", "transform")):
        raise SettingsError(
            f"method={name} is no scikit-learn transformer; "
            "derive it from TransformerMixin and BaseEstimator, with fit and transform"
        )
    if role == "network" and (not callable(component) or hasattr(component, "layers")):
        raise SettingsError(
            f"network={name} is no function; give one from (shape, classes) to a Keras model"
        )
    with blamed_on(f"{role}={name}", "give each of its parameters a default"):
        component = component() if role == "method" and isinstance(component, type) else component
    with blamed_on(f"{role}={name} cannot be saved with a model"):
        code = Bundle.of(component)
        code.load()
    with blamed_on(f"{role}={name}"):
        _plugin_defaults(role, code)
    return Plugin.named(name, code)


@cache
def _plugin_defaults(role: str, code: Bundle) -> Mapping[str, Any]:
    component = code.load()
    if role == "method":
        return MappingProxyType(component.get_params())
    inspect.signature(component).bind_partial("shape", "classes")
    others = [*inspect.signature(component).parameters.values()][2:]
    named = (p for p in others if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL))
    return MappingProxyType({p.name: None if p.default is p.empty else p.default for p in named})
