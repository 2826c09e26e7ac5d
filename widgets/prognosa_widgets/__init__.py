"""Docks, forms, wizards and views."""
