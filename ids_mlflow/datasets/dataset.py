"""What is known about a named data set."""

from dataclasses import dataclass

from ids_mlflow.schema.schema import NO_LAYOUT

CUSTOM = "custom"  # a user's own files


@dataclass(frozen=True)
class Download:
    name: str
    sha256: str
    urls: tuple[str, ...]


@dataclass(frozen=True)
class Files:
    """Where one part of a data set is found.

    `patterns` are the publisher's file names, one per layout; the first that matches is used.
    """

    patterns: tuple[str, ...] = ()
    downloads: tuple[Download, ...] = ()


@dataclass(frozen=True)
class Dataset:
    name: str
    source: str = ""
    licence: str = ""
    citation: str = ""
    train: Files = Files()
    test: Files = Files()
    layout: str = NO_LAYOUT
    synthetic: bool = False
