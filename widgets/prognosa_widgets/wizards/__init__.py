"""Dialogs of several steps."""
