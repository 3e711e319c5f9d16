"""A swarm in `alight report`."""

from alight.core.report_view import ReportView


class QuadrotorReportView(ReportView):
    robots_noun, episode_noun, has_height = "drones", "Flight", True
    map_note = "A recording does not hold the room's obstacles."
    figures = {"published_success": ("by the published rule", "{:.1%}")}  # noqa: RUF012
