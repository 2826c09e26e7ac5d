"""Editors for options."""
