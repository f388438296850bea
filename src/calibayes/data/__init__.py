"""Counts, and counting on arrays, frames and engines."""
