"""The imager that some settings ask for, fitted on training rows."""

from pathlib import Path

from ids_mlflow._utils import cache
from ids_mlflow.components import Plugin, code_digest, imager_class, settings_of
from ids_mlflow.datasets import kdd
from ids_mlflow.imaging.base import Imager
from ids_mlflow.imaging.plugin import PluginImager
from ids_mlflow.imaging.storage import load_imager, save_imager
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.schema.columns import column_key
from ids_mlflow.schema.layout import layout_named
from ids_mlflow.settings import Settings

_FITTED_CELLS = 16_000_000


def fit_imager(prepared: Prepared, settings: Settings) -> Imager:
    sample = prepared.train.sample(_FITTED_CELLS // len(prepared.encoder.features_))
    return _imager(prepared, settings).fit(prepared.features(sample.rows), sample.y)


def cached_imager(prepared: Prepared, settings: Settings) -> tuple[Imager, Path]:
    """The imager and its cache entry."""
    inputs = prepared.folder.name, settings.of("imaging"), code_digest(settings.method)
    folder = cache.entry(
        cache.name_of("imager", *inputs),
        lambda folder: save_imager(fit_imager(prepared, settings), folder),
        prepared.folder,
    )
    return load_imager(folder, settings.method), folder


def _imager(prepared: Prepared, settings: Settings) -> Imager:
    method, parameters = settings.method, settings.parameters_of("method")
    if isinstance(method, Plugin):
        return PluginImager(method, parameters, settings.split_seed)
    imager: Imager = imager_class(method)(
        **{k: parameters[k] for k in settings_of("method", method)}
    )
    if "random_state" in imager.get_params():
        imager.set_params(random_state=settings.split_seed)
    features = [column_key(name) for name in prepared.encoder.features_]
    published = layout_named(kdd.KDD99.layout).features
    if method == "square" and features == [*map(column_key, published)]:
        imager.set_params(drop_first=[*map(published.index, kdd.NEAR_CONSTANT)])
    return imager
