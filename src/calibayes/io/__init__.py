"""Files to counts and columns."""
