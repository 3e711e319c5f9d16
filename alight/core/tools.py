"""What a family gives `alight export`, `identify` and `emulate`."""


class Tools:
    pass
