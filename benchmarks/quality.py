"""Detection beside LightGBM, XGBoost, an isolation forest and nearest neighbours, on the same rows.

`python -m benchmarks.quality [part ...] --seeds N` writes the tables of docs/results.md.
Seed k also tests on fold k of the random split, so that no row is counted twice.
"""

from copy import copy
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.stats import gmean
from sklearn.ensemble import IsolationForest
from sklearn.neighbors import NearestNeighbors
from xgboost import XGBClassifier

import ids_mlflow
from benchmarks.harness import CIC_SAMPLE, data, main, table
from ids_mlflow.evaluation.metrics import all_metrics
from ids_mlflow.evaluation.outcome import Outcome
from ids_mlflow.preprocessing.prepared import Part
from ids_mlflow.settings import parse
from ids_mlflow.workflows.stages import first_stages

TABLES = {
    "NSL-KDD": "nsl-kdd/KDDTrain+.txt.gz",
    "KDD99": "kdd99/kddcup.data_10_percent.gz",
    "UNSW-NB15": "unsw-nb15/UNSW_NB15_training-set.zip",
    "2017 sample": CIC_SAMPLE,
    "IoT-23": "iot-23/conn.log.labeled.gz",
    "CTU logs": "zeek-ctu",
}
RATE = 0.01
TREES = {
    "LightGBM": lambda: LGBMClassifier(reg_lambda=1, verbose=-1),
    "XGBoost": XGBClassifier,
}


def split(name, seed):
    return {"data": data(TABLES[name]), "seed": seed, "fold": seed % 5, "split_seed": seed // 5}


def prepared_for(given):
    return first_stages(parse(given)).prepared


def predictions(result):
    path = mlflow.artifacts.download_artifacts(
        run_id=result.run_id, artifact_path="test/predictions.csv"
    )
    return pd.read_csv(path)


def tree_probabilities(peer, prepared, y):
    model = TREES[peer]().fit(prepared.features(prepared.train.rows), y)
    return model.predict_proba(prepared.features(prepared.test.rows))


def outlier_scores(prepared, seed):
    """Of the test rows, from up to 20,000 of the rows that training takes for benign."""
    rows = prepared.train.benign().sample(20_000).rows, prepared.test.rows
    train, test = map(prepared.features, rows)
    return {
        "Isolation forest": -IsolationForest(random_state=seed).fit(train).score_samples(test),
        "Neighbours": neighbour_distances(train, test),
    }


def neighbour_distances(train, test):
    return NearestNeighbors(algorithm="brute").fit(train).kneighbors(test)[0].mean(axis=1)


def found(score, benign, kinds):
    """The mean over kinds of attack of the share found, where RATE of these benign rows are."""
    flagged = np.asarray(score) > np.quantile(score[benign], 1 - RATE, method="higher")
    return np.mean([flagged[kind].mean() for kind in kinds])


def ours(said, benign, kinds):
    """At the peers' threshold, and at the one that the model has set for itself."""
    flagged = (said["attack_score"] > 0.5).to_numpy()
    return {
        "Ours": found(said["attack_score"].to_numpy(), benign, kinds),
        "Ours, own threshold": np.mean([flagged[kind].mean() for kind in kinds]),
        "Its false alarms": flagged[benign].mean(),
    }


def percentages(means):
    rows = [[name, *(f"{100 * x:.1f}" for x in row)] for name, row in means.iterrows()]
    return table([["", *means], *rows])


def runs(seeds):
    return f"{seeds} seeds, each with its own fold" if seeds > 1 else "One seed"


def known_attacks(seeds):
    records = []
    for name in TABLES:
        for seed in range(seeds):
            given = split(name, seed)
            prepared = prepared_for(given)
            y, metrics = prepared.test.y, {}
            for method in ("gabor", "ensemble", "boosting"):
                metrics[f"`{method}`"] = ids_mlflow.train(**given, method=method).metrics
            for peer in TREES:
                shares = tree_probabilities(peer, prepared, prepared.train.y)
                outcome = Outcome(prepared.classes, y, shares.argmax(axis=1), probabilities=shares)
                metrics[peer] = all_metrics(outcome, "test_")
            records += [
                {
                    "table": name,
                    "model": model,
                    "errors": round((1 - of["test_accuracy"]) * len(y)),
                    "alarms": round(of["test_fpr"] * (y == 0).sum()),
                    "f1": 100 * of["test_macro_f1"],
                    "calibration": 100 * of["test_calibration_error"],
                }
                for model, of in metrics.items()
            ]
    grouped = pd.DataFrame(records).groupby(["table", "model"], sort=False)
    totals = grouped.agg({"errors": "sum", "alarms": "sum", "f1": "mean", "calibration": "mean"})
    cells = totals.apply(lambda t: f"{t.errors:,.0f} / {t.alarms:,.0f} / {t.f1:.1f}", axis=1)
    wide = totals.unstack(sort=False)

    def ratios(name):
        counts = wide[name] + 1
        return (f"{x:.2f}" for x in gmean(counts.div(counts["LightGBM"], axis=0)))

    rows = [
        ["", *wide["errors"]],
        *([name, *cells[name]] for name in TABLES),
        ["Errors, times LightGBM's", *ratios("errors")],
        ["False alarms, times LightGBM's", *ratios("alarms")],
        ["Mean macro-F1", *(f"{x:.1f}" for x in wide["f1"].mean())],
        ["Mean calibration error", *(f"{x:.2f}" for x in wide["calibration"].mean())],
        ["Largest calibration error", *(f"{x:.2f}" for x in wide["calibration"].max())],
    ]
    return f"{table(rows)}\n\n{runs(seeds)}."


def hidden_attacks(seeds):
    records = []
    for name in ("2017 sample", "UNSW-NB15"):
        for seed in range(seeds):
            for hidden in prepared_for(split(name, seed)).classes[1:]:
                given = split(name, seed) | {"holdout": hidden, "false_alarm_rate": RATE}
                prepared, said = prepared_for(given), predictions(ids_mlflow.train(**given))
                benign, kinds = prepared.test.y == 0, [(said["truth"] == hidden).to_numpy()]
                peers = {
                    p: tree_probabilities(p, prepared, prepared.train.y > 0)[:, 1] for p in TREES
                }
                peers |= outlier_scores(prepared, seed)
                shares = {peer: found(score, benign, kinds) for peer, score in peers.items()}
                records.append({"table": name} | ours(said, benign, kinds) | shares)
    means = pd.DataFrame(records).groupby("table", sort=False).mean()
    return f"{percentages(means)}\n\n{runs(seeds)}."


def as_frame(prepared, rows):
    flows = prepared.flows(rows)
    frame = pd.DataFrame(flows.values, columns=[column.name for column in flows.columns])
    for column in flows.columns:
        if column.vocabulary is not None:
            frame[column.name] = frame[column.name].map(
                {n: w for w, n in column.vocabulary.items()}
            )
    return frame


def without_labels(name, seed, contamination):
    """Settings for a file of the benign training flows and a share of attacks, and a test file."""
    prepared = prepared_for(split(name, seed))
    learnt, test = Part.join([prepared.train, prepared.val]), prepared.test
    benign, attacks = (learnt.take((learnt.y > 0) == side) for side in (False, True))
    rows = benign.rows.repeat(benign.counts)
    mixed = np.random.default_rng(seed).permutation(attacks.rows)[: int(contamination * len(rows))]
    files = [Path(f"{part}.csv") for part in ("unlabelled", "test")]
    as_frame(prepared, np.r_[rows, mixed]).to_csv(files[0], index=False)
    labels = np.array(["Benign", *prepared.classes[1:]])[test.y]
    as_frame(prepared, test.rows).assign(label=labels).to_csv(files[1], index=False)
    given = {"data": files[0], "test_data": files[1], "seed": seed}
    return given | {"task": "anomaly", "contamination": contamination}


def anomalies(seeds, contamination):
    records = []
    for name in TABLES:
        for seed in range(seeds):
            given = without_labels(name, seed, contamination)
            prepared, said = prepared_for(given), predictions(ids_mlflow.train(**given))
            benign = prepared.test.y == 0
            kinds = [(said["label"] == label).to_numpy() for label in set(said["label"][~benign])]
            peers, clipping = outlier_scores(prepared, seed), copy(prepared.encoder)
            clipping.clip = True
            parts = prepared.train.sample(20_000), prepared.test
            clipped = (clipping.transform(prepared.flows(part.rows)) for part in parts)
            peers["Neighbours, clipped"] = neighbour_distances(*clipped)
            shares = {peer: found(score, benign, kinds) for peer, score in peers.items()}
            records.append({"table": name} | ours(said, benign, kinds) | shares)
    means = pd.DataFrame(records).groupby("table", sort=False).mean()
    means.loc["Mean"] = means.mean()
    return f"{percentages(means)}\n\n{runs(seeds)}."


def benign_flows_alone(seeds):
    return anomalies(seeds, 0)


def contaminated_flows(seeds):
    return anomalies(seeds, 0.01)


def rate_with_copies(seeds):
    path, rate, columns = data(TABLES["IoT-23"]), 0.03, []
    for seed in range(seeds):
        result = ids_mlflow.train(data=path, false_alarm_rate=rate, split_seed=seed)
        whole = ids_mlflow.evaluate(model=result.model_uri, data=path).metrics["test_fpr"]
        shares = whole, result.metrics["test_by_flow/fpr"], result.metrics["test_fpr"]
        columns.append([seed, *(f"{100 * share:.1f}" for share in shares)])
    titles = (
        "`split_seed`",
        "All its benign flows",
        "Benign test flows",
        "Distinct benign test rows",
    )
    return table([*zip(titles, *columns, strict=True)])


def official_files(seeds):
    names = {
        "binary_accuracy": "Binary accuracy",
        "accuracy": "Five-class accuracy",
        "fpr": "False alarms",
        "recall_seen": "Seen attacks found",
        "recall_unseen": "Unseen attacks found",
    }
    rows = [["Test file", "`false_alarm_rate`", *names.values(), "Cost"]]
    for dataset, title in (("nsl-kdd", "KDDTest+"), ("kdd99", "KDD99's `corrected`")):
        for rate in (None, 0.02):
            scores = pd.DataFrame(
                ids_mlflow.train(dataset=dataset, false_alarm_rate=rate, seed=seed).metrics
                for seed in range(seeds)
            ).mean()
            shares = (f"{100 * scores[f'test_{name}']:.1f}" for name in names)
            rows.append([title, rate or "unset", *shares, f"{scores['test_cost']:.3f}"])
    return f"{table(rows)}\n\n" + (f"The mean of {seeds} seeds." if seeds > 1 else "One seed.")


if __name__ == "__main__":
    parts = [known_attacks, hidden_attacks, benign_flows_alone, contaminated_flows]
    main("results.md", [*parts, rate_with_copies, official_files], seeds=3)
