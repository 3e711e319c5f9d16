"""One self-contained HTML page for training runs, evaluations and recordings."""
