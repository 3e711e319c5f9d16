"""Films of evaluations."""

from alight_cli.video.filming import film

__all__ = ["film"]
