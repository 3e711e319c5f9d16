"""Films of evaluations."""

from alight_cli.video.filming import check_video, film

__all__ = ["check_video", "film"]
