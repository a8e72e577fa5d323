"""A sweep beside a competent Optuna script: `python -m benchmarks.sweeps [part ...]`.

The script searches the same space with as many trials. It prepares the data once, makes a
trial's images at once, trains with Keras and XGBoost, prunes by the median, tracks nothing, and
takes its best trial.
"""

import time
from statistics import fmean, stdev

import numpy as np
import optuna
import xgboost
from sklearn.metrics import f1_score

import ids_mlflow
from benchmarks import plain
from benchmarks.harness import data, main, table
from ids_mlflow.classifiers.base import Training
from ids_mlflow.classifiers.boosting import Boosting
from ids_mlflow.classifiers.cnn.backend import keras  # so TensorFlow loads on neither's time
from ids_mlflow.classifiers.cnn.planes import Planes
from ids_mlflow.components import classifier_class, method_of
from ids_mlflow.imaging.fit import fit_imager
from ids_mlflow.search.config import read_config
from ids_mlflow.search.report import describe
from ids_mlflow.search.space import suggest
from ids_mlflow.settings import applicable, parse, resolve
from ids_mlflow.tracking.lineage import settings_of_run
from ids_mlflow.workflows.stages import first_stages

CONFIG, TRIALS, SEEDS = "all", 30, range(11, 16)


def macro_f1(y, logits):
    return f1_score(y, logits.argmax(axis=1), average="macro")


def fit(prepared, values):
    """Train in full. Returns the function from a part to its macro-F1."""
    settings = resolve(applicable(values))
    method = method_of(settings.method)
    imager = fit_imager(prepared, settings) if method.imager else None
    training = Training(prepared, prepared.balanced, prepared.train, settings, imager)
    classifier = classifier_class(method.classifier).fit(training)
    return lambda part: macro_f1(part.y, classifier.logits(prepared.features(part.rows)))


def peer(given):
    prepared, space = first_stages(parse(given)).prepared, read_config(CONFIG).space
    (X, y), (val, val_y) = (
        (prepared.features(p.rows), p.y) for p in (prepared.balanced, prepared.val)
    )
    _, first, weights = np.unique(prepared.balanced.rows, return_index=True, return_counts=True)
    rows, planes = (
        xgboost.QuantileDMatrix(X[first], y[first], weight=weights),
        Planes().fit(X[first], y[first]),
    )
    shift = np.log(np.bincount(prepared.train.y) / np.bincount(y))

    def network(trial, settings, offsets):
        views = fit_imager(prepared, settings), planes
        val_images = plain.images_of(val, *views)

        class Pruning(keras.callbacks.Callback):
            def on_epoch_end(self, epoch, _):
                trial.report(
                    macro_f1(val_y, self.model.predict_on_batch(val_images) + offsets), epoch + 1
                )
                if trial.should_prune():
                    raise optuna.TrialPruned

        shape = settings.learning_rate, settings.dense_widths
        model = plain.fitted_network(plain.images_of(X, *views), y, *shape, callbacks=[Pruning()])
        return model.predict_on_batch(val_images)

    def trees(parameters):
        parameters |= {"objective": "multi:softprob", "num_class": len(shift)}
        rounds = parameters.pop("n_estimators")
        return xgboost.train(parameters, rows, rounds).inplace_predict(val, predict_type="margin")

    def objective(trial):
        settings, opinions = resolve(applicable(suggest(trial, space, {}))), []
        offsets = settings.prior_correction * shift
        if settings.method != "boosting":
            opinions.append(network(trial, settings, offsets))
        if settings.method in ("boosting", "ensemble"):
            own = settings.parameters_of("method")
            opinions.append(trees({name: own[name] for name in Boosting.PARAMETERS}))
        return macro_f1(val_y, np.mean(opinions, axis=0) + offsets)

    sampler = optuna.samplers.TPESampler(seed=0, multivariate=True, group=True)
    pruner = optuna.pruners.MedianPruner(n_startup_trials=3, n_warmup_steps=3)
    study = optuna.create_study(direction="maximize", sampler=sampler, pruner=pruner)
    study.optimize(objective, TRIALS)
    return study.best_params


def ours(given):
    best = settings_of_run(ids_mlflow.sweep(config=CONFIG, trials=TRIALS, **given).run_id)
    return {name: best[name] for name in read_config(CONFIG).space if name in best}


def side_by_side(**given):
    prepared = first_stages(parse(given)).prepared

    def retrained(values):
        scorers = (fit(prepared, values | {"seed": seed}) for seed in SEEDS)
        found = np.array([[score(prepared.val), score(prepared.test)] for score in scorers])
        return [f"{fmean(part):.4f} ± {stdev(part):.4f}" for part in found.T.tolist()]

    rows = [["", "CPU-seconds", "Validation macro-F1", "Test macro-F1", "Settings"]]
    for name, search in {"Defaults": lambda _: {}, "`sweep`": ours, "Optuna script": peer}.items():
        start = time.process_time()
        values = search(given)
        seconds = f"{time.process_time() - start:.0f}" if values else ""
        rows.append([name, seconds, *retrained(values), describe(values)])
        print(rows[-1], flush=True)
    return table(rows)


def sweep_on_unsw_nb15():
    return side_by_side(data=data("unsw-nb15/UNSW_NB15_training-set.zip"))


def sweep_on_nsl_kdd():
    return side_by_side(dataset="nsl-kdd", split="random")


if __name__ == "__main__":
    main("sweeps.md", [sweep_on_unsw_nb15, sweep_on_nsl_kdd])
