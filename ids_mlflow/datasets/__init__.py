"""Files to one labelled table: the named data sets, a user's own flows, and their readers."""
