"""The imager that some settings ask for, fitted on training rows and cached."""

from pathlib import Path

from ids_mlflow._utils import cache
from ids_mlflow.datasets import kdd
from ids_mlflow.imaging import METHODS, transformer
from ids_mlflow.imaging.base import Imager
from ids_mlflow.preprocessing.prepared import Prepared
from ids_mlflow.schema.columns import column_key
from ids_mlflow.settings import Settings
from ids_mlflow.stored.state import load_state, save_state

_FITTED_CELLS = 16_000_000


def fitted_imager(prepared: Prepared, settings: Settings) -> tuple[Imager, Path]:
    """The imager and its cache entry."""

    def build(folder: Path) -> None:
        sample = prepared.train.sample(_FITTED_CELLS // len(prepared.encoder.features_))
        save_state(
            _imager(prepared, settings).fit(prepared.features(sample.rows)), folder / "imager"
        )

    name = cache.name_of("imager", prepared.folder.name, settings.of("imaging"))
    folder = cache.entry(name, build, prepared.folder)
    return load_state(transformer(settings.method), folder / "imager"), folder


def _imager(prepared: Prepared, settings: Settings) -> Imager:
    method = settings.method
    options = {
        name.removeprefix(f"{method}_"): getattr(settings, name)
        for name in METHODS[method].settings
    }
    imager: Imager = transformer(method)(**options)
    if "random_state" in imager.get_params():
        imager.set_params(random_state=settings.split_seed)
    features = [column_key(name) for name in prepared.encoder.features_]
    if method == "square" and features == [column_key(name) for name in kdd.COLUMNS]:
        imager.set_params(drop_first=[kdd.COLUMNS.index(name) for name in kdd.NEAR_CONSTANT])
    return imager
