"""Named data sets and the files of a run: where they are, their checksums and their credit."""
