"""Coverage studies and reproductions. Run each from the project's root, as in `python -m studies.entropy`."""
