"""Bytes to chunks of named cells, with a module per format. Nothing here knows a data set."""
