"""From a table to the rows that are learnt from: clean, split, encode, balance."""
