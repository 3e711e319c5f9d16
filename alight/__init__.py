"""What every part of alight shares. docs/python.md names the public surface."""
