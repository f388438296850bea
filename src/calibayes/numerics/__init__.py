"""Arrays in, arrays out: one module per model."""
