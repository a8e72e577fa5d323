"""A sweep beside a competent Optuna script: `python -m benchmarks.sweeps [part ...]`.

The script searches the same space with as many trials. It prepares the data once, uses our imagers
and our training loop, prunes by the median, tracks nothing, and takes its best trial.
"""

import time
from functools import cache
from statistics import fmean, stdev

import numpy as np
import optuna
from sklearn.metrics import f1_score

import ids_mlflow
from benchmarks.harness import data, main, table
from ids_mlflow.classifiers.base import Training
from ids_mlflow.components import classifier_class, method_of
from ids_mlflow.imaging.fit import fit_imager
from ids_mlflow.search.config import read_config
from ids_mlflow.search.report import describe
from ids_mlflow.search.space import suggest
from ids_mlflow.settings import applicable, parse, resolve
from ids_mlflow.tracking.lineage import settings_of_run
from ids_mlflow.workflows.stages import first_stages

CONFIG, TRIALS, SEEDS = "all", 20, range(11, 16)


def macro_f1(y, logits):
    return f1_score(y, logits.argmax(axis=1), average="macro")


def fit(prepared, values, on_epoch=lambda _: None):
    """Train in full. Returns the function from a part to its macro-F1."""
    settings = resolve(applicable(values))
    method = method_of(settings.method)
    imager = fit_imager(prepared, settings) if method.imager else None
    training = Training(
        prepared, prepared.balanced, prepared.train, settings, imager, on_epoch=on_epoch
    )
    classifier = classifier_class(method.classifier).fit(training)
    return lambda part: macro_f1(part.y, classifier.logits(prepared.features(part.rows)))


def peer(given):
    prepared, space = first_stages(parse(given)).prepared, read_config(CONFIG).space

    def objective(trial):
        def on_epoch(epoch):
            trial.report(macro_f1(epoch.val_y, epoch.val_probabilities), epoch.number)
            if trial.should_prune():
                raise optuna.TrialPruned

        return fit(prepared, suggest(trial, space, {}), on_epoch)(prepared.val)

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
    import ids_mlflow.classifiers.cnn.backend  # noqa: F401  (TensorFlow loads on neither's time)

    @cache
    def retrained(values):
        scorers = (fit(prepared, dict(values) | {"seed": seed}) for seed in SEEDS)
        found = np.array([[score(prepared.val), score(prepared.test)] for score in scorers])
        return [f"{fmean(part):.4f} ± {stdev(part):.4f}" for part in found.T.tolist()]

    rows = [["", "CPU-seconds", "Validation macro-F1", "Test macro-F1", "Settings"]]
    for name, search in {"Defaults": lambda _: {}, "`sweep`": ours, "Optuna script": peer}.items():
        start = time.process_time()
        values = search(given)
        seconds = f"{time.process_time() - start:.0f}" if values else ""
        rows.append([name, seconds, *retrained((*values.items(),)), describe(values)])
        print(rows[-1], flush=True)
    return table(rows)


def sweep_on_unsw_nb15():
    return side_by_side(data=data("unsw-nb15/UNSW_NB15_training-set.zip"))


def sweep_on_nsl_kdd():
    return side_by_side(dataset="nsl-kdd", split="random")


if __name__ == "__main__":
    main("sweeps.md", [sweep_on_unsw_nb15, sweep_on_nsl_kdd])
