"""Optuna studies: the sweep file, the study, its workers and its report."""
