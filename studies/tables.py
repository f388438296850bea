"""Markdown tables, printed a row at a time."""


def row(name, values, decimals=1):
    cells = (value if isinstance(value, str) else f"{value:.{decimals}f}" for value in values)
    print(f"| {name} | {' | '.join(cells)} |", flush=True)


def head(name, columns):
    print()
    row(name, [str(column) for column in columns])
    print("|---" * (len(columns) + 1) + "|")
