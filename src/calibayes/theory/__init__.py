"""The quantities that the papers define, for teaching and research."""
