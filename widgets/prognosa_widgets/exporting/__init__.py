"""Dialogs for what leaves the program: figures and the report."""
