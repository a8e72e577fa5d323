"""The stored format: what the records of a model, and of a run's uploaded stages, hold.

A record is a JSON file, with an `.npz` file beside it if it has arrays. To change what one holds
or means, raise `FORMAT` if it has been released and add a step to `migrations.py`. An attribute
can be renamed without either: its stored name stays, and is mapped here.
"""

FORMAT = 2
# Every logged model names this module, so it must stay importable.
LOADER_MODULE = "ids_mlflow.tracking.flavor"


def _fields(alike: str, **otherwise: str) -> dict[str, str]:
    """By stored name, the attribute that holds the value."""
    return {name: name for name in alike.split()} | otherwise


_IMAGER = "n_features_in_ shape_"
_GRAY = f"{_IMAGER} pixel_ low_ gain_"
_DEEPINSIGHT = f"{_IMAGER} pixel_ image_size layout collisions random_state"
_NOVELTY = "typical_ centre_ spread_ mix_ bends_ mean_ whiten_"
_TREES = "roots_ left_ right_ feature_ threshold_"

RECORDS = {
    "Detector": _fields("classes origin"),
    "Origin": _fields("dataset task method schema seen_labels renames"),
    "Encoder": _fields(
        "encoding scaling max_categories clip keys_ names_ categories_ features_ column_of_ "
        "indicators_ low_ high_ centre_ gain_ always_filled_ had_words_ most_blanks_"
    ),
    "Novelty": _fields(_NOVELTY),
    "RobustNovelty": _fields(f"{_NOVELTY} {_TREES} depths_ line_"),
    "Centroids": _fields("centroids_ typical_"),
    "Rule": _fields("costs false_alarm_rate knots_ threshold_", shares_="scores_"),
    "DeepInsight": _fields(_DEEPINSIGHT),
    "Gabor": _fields(
        f"{_DEEPINSIGHT} kernel_size wavelength orientation aspect_ratio sigma phase orientations "
        "scales kernels_ weights_ sources_ starts_"
    ),
    "Pad": _fields(f"{_IMAGER} pixel_ length random_state"),
    "Gray": _fields(_GRAY),
    "RGB": _fields(_GRAY),
    "Square": _fields(f"{_GRAY} drop_first"),
    "FFT": _fields(f"{_IMAGER} points"),
    "STFT": _fields(f"{_IMAGER} window hop scale waves_"),
    "IGTD": _fields(f"{_IMAGER} pixel_ image_size errors_"),
    "Plugin": _fields(f"{_IMAGER} modules"),
    "Planes": _fields("edges_ values_"),
    "Ensemble": _fields("weights"),
    "Boosting": _fields("offsets_"),
    "Forest": _fields(f"offsets_ {_TREES} shares_ classes_ starts_ shape_"),
    "MLP": _fields("offsets_ widths_ weights_"),
    "Table": _fields(
        "dataset columns schema labels vouched kept files roles left_out skipped stray_words notes"
    ),
    "Prepared": _fields(
        "columns classes trained_classes labels seen_labels renames validation_digest report"
    ),
}
