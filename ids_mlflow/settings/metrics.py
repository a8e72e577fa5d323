"""The metrics that a user can choose by. `evaluation/metrics.py` computes them."""

METRICS = {
    "accuracy": "The share of rows with the right class.",
    "binary_accuracy": "The share of rows on the right side of attack against benign.",
    "macro_f1": "The mean F1 of the classes that occur in the truth or the predictions.",
    "precision": "The share of flagged rows that are attacks.",
    "recall": "The share of attacks that are flagged, as whichever attack.",
    "f1": "The harmonic mean of precision and recall.",
    "fnr": "The share of attacks that are missed.",
    "fpr": "The share of benign rows that are flagged: the false-alarm rate.",
    "kappa": "Cohen's kappa over the classes.",
    "roc_auc": "The area under the attack score's ROC curve.",
    "pr_auc": "The attack score's average precision.",
    "cost": "The mean cost per row under the KDD Cup 99 matrix; KDD's five classes only.",
}
