"""Describing a cohort: who is in it, what is missing, what the patients are like and how they fared."""
