"""Recipes, design matrices, fitted models and prediction."""
