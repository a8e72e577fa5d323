"""The data report, for reading: as Markdown, and as the lines that the terminal shows."""

from typing import Any

from ids_mlflow._utils.plaintext import for_markdown, markdown_table
from ids_mlflow.errors import listing
from ids_mlflow.preprocessing.split import MIN_PER_SIDE
from ids_mlflow.schema.schema import NO_LAYOUT


def as_markdown(report: dict[str, Any]) -> str:
    counts = report["class_counts"]
    parts = ("train", "balanced", "val", "test")
    by_class = [[name, *(f"{counts[part][name]:,}" for part in parts)] for name in counts["train"]]
    overlap = report["overlap_with_train"]
    checks = {
        "Rows whose features also occur with another class": f"{report['conflicting_rows']:,}",
        "Validation rows whose features occur in training": f"{overlap['val']:,}",
        "Test rows whose features occur in training": f"{overlap['test']:,}",
        "Classes that training lacks": listing(report["untrained_classes"], 50) or "none",
        "Columns that are constant in training": listing(report["constant_columns"], 50) or "none",
    }
    sections = {
        "Rows per class": (["Class", *parts], by_class),
        "Files": (
            ["Part", "Files"],
            [(part, listing(files, 50)) for part, files in report["files"].items()],
        ),
        "Files skipped": (["File", "Reason"], report["skipped_files"].items()),
        "Rows dropped": (["Reason", "Rows"], report["dropped_rows"].items()),
        "Columns left out": (["Column", "Reason"], report["left_out_columns"].items()),
        "Words in numeric columns, read as missing": (
            ["Column", "Cells"],
            report["stray_words"].items(),
        ),
        "Columns that alone nearly tell attack from benign": (
            ["Column", "Balanced accuracy"],
            report["giveaway_columns"].items(),
        ),
        "Checks": (["Check", "Found"], checks.items()),
    }
    lines = [_labels(report), f"Features: {report['features']}", *report["notes"]]
    text = "# Data report\n" + "".join(f"\n{for_markdown(line)}.\n" for line in lines)
    for title, (header, rows) in sections.items():
        text += f"\n## {title}\n\n" + (markdown_table([header, *rows]) if rows else "None.\n")
    return text


def _labels(report: dict[str, Any]) -> str:
    layout = "" if report["layout"] == NO_LAYOUT else f"; layout: {report['layout']}"
    if not (report["label_column"] or report["benign_labels"]):
        return f"No labels, so the flows are taken for benign{layout}"
    column = report["label_column"] or "none, as label_rules gives the labels"
    benign = listing(report["benign_labels"], 12) or "the unlabelled flows"
    return f"Label column: {column}; benign: {benign}{layout}"


def as_lines(report: dict[str, Any]) -> list[str]:
    counts = report["class_counts"]
    train, val, test = (sum(counts[part].values()) for part in ("train", "val", "test"))
    lines = [
        f"{train:,} training, {val:,} validation and {test:,} test rows; "
        f"{report['features']} features; {len(counts['train'])} classes"
    ]
    lines += [_labels(report), *report["notes"]]
    titles = {"val": "validation", "test": "test"}
    findings = {
        "Too few rows for a steady rate": [
            f"{count} {side} in {title}"
            for part, title in titles.items()
            for benign, *attacks in [counts[part].values()]
            for side, count in (("benign", benign), ("attack", sum(attacks)))
            if 0 < count < MIN_PER_SIDE
        ],
        "Rows that are also trained on": [
            f"{count:,} of the {sum(counts[part].values()):,} {titles[part]} rows"
            for part, count in report["overlap_with_train"].items()
            if count
        ],
        "Skipped files": [f"{name} ({why})" for name, why in report["skipped_files"].items()],
        "Dropped rows": [f"{count:,} {reason}" for reason, count in report["dropped_rows"].items()],
        "Left out (keep=COLUMN overrules)": [
            f"{c} ({why})" for c, why in report["left_out_columns"].items()
        ],
        "Words read as missing numbers": [
            f"{count:,} in {c}" for c, count in report["stray_words"].items()
        ],
        "Nearly gives the label away, but kept": list(report["giveaway_columns"]),
        "Classes that training lacks": report["untrained_classes"],
    }
    return lines + [f"{title}: {listing(found, 12)}" for title, found in findings.items() if found]
