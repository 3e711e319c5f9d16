"""From folders to a page on disk."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from alight.errors import AlightError
from alight.util.files import new_run_folder
from alight.util.outputs import check_outputs, sealed, write_outputs
from alight_cli.report.bags import bag_section
from alight_cli.report.evaluations import evaluation_sections
from alight_cli.report.finding import find_runs
from alight_cli.report.page import render
from alight_cli.report.recordings import recording_section
from alight_cli.report.training import training_section

REPORT_FILE = "report.html"
_MOST_NAMES_IN_TITLE = 3


def write_report(
    folders: Sequence[Path],
    path: Path | None = None,
    force: bool = False,
    given: Mapping[str, str] | None = None,
    robot: str | None = None,
) -> dict[str, Any]:
    """Returns where the page is, how many runs of each kind it shows, and the figures over
    seeds. Without `path`, one folder gets its own page, and several get a new folder in runs/.
    `given` and `robot` are for bags."""
    found = find_runs(folders)
    bags = {each.name: each.bag for each in found if each.bag}
    if (given or robot) and not bags:
        raise AlightError("--use and --robot are for another tool's bag. Leave them out")
    if path is None and not folders[1:] and folders[0].is_file():
        path = Path(f"{folders[0]}.html")
    path = path or (new_run_folder("report") if folders[1:] else folders[0]) / REPORT_FILE
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise AlightError(f"{path} is no name for a page. Give --out a file that ends in .html")
    check_outputs([path], force)
    sections = evaluation_sections([each for each in found if each.kind == "evaluation"])
    for kind, make_section in (("recording", recording_section), ("training", training_section)):
        if runs := [each for each in found if each.kind == kind]:
            sections.append(make_section(runs))
    sections += [bag_section(name, bag, given or {}, robot) for name, bag in bags.items()]
    page = render(_title(folders), sections)
    write_outputs({path: sealed(path, page.encode())})
    over_seeds = [{"section": x.title, **each} for x in sections for each in x.aggregates]
    counts = dict(Counter(each.kind for each in found))
    return {"report": str(path), "runs": counts, "over_seeds": over_seeds}


def _title(folders: Sequence[Path]) -> str:
    names = list(dict.fromkeys(folder.resolve().name for folder in folders))
    more = len(names) - _MOST_NAMES_IN_TITLE
    return ", ".join(names[:_MOST_NAMES_IN_TITLE]) + f" and {more} more" * (more > 0)
