"""Finds inputs on which no rule fires, and keeps training from creating them."""
