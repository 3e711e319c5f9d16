"""Holding an RViz layout against a running system."""

from xml.etree import ElementTree

import yaml

from alight.core.messages import STRING
from support import ROOT

_TYPE_SHOWN_BY = {
    "RobotModel": "String",
    "LaserScan": "LaserScan",
    "Odometry": "Odometry",
    "Pose": "PoseStamped",
    "PoseArray": "PoseArray",
    "Path": "Path",
    "Polygon": "PolygonStamped",
    "Map": "OccupancyGrid",
}


def check_rviz_layout(probe, name):
    """Each display's topic exists, with the type that it shows. Returns the URDF."""
    from alight_ros.topics import LATCHED

    layout = yaml.safe_load((ROOT / "launch" / f"{name}.rviz").read_text())
    for display in layout["Visualization Manager"]["Displays"]:
        if topic := (display.get("Topic") or display.get("Description Topic") or {}).get("Value"):
            topic = probe.node.resolve_topic_name(topic)
            probe.until(lambda topic=topic: topic in dict(probe.node.get_topic_names_and_types()))
            (type_name,) = dict(probe.node.get_topic_names_and_types())[topic]
            assert type_name.split("/")[-1] == _TYPE_SHOWN_BY[display["Class"].split("/")[1]]
    probe.listen(STRING, "robot_description", LATCHED)
    probe.until(lambda: probe.heard["robot_description"])
    return ElementTree.fromstring(probe.heard["robot_description"][0].data)
