"""`launcher.py FILE NAME:=VALUE ...` loads a launch file as `ros2 launch` does, and starts nothing.

It prints the declared arguments and the nodes as JSON. Run it with `python -S`, and it has only
the standard library and a stand-in for `launch`. Otherwise it takes the real `launch`, and hides
those of alight's libraries that ROS does not bring.
"""

import json
import runpy
import sys
from types import SimpleNamespace

HIDDEN = "bs4 click cv2 mcap onnxruntime pydantic rosbags ruamel scipy serial tqdm websockets"


class DeclareLaunchArgument:
    def __init__(self, name, *, default_value=None, description=None):
        self.name, self.default_value, self.description = name, default_value, description

    def execute(self, context):
        assert isinstance(
            context.launch_configurations.setdefault(self.name, self.default_value), str
        )


def stand_in():
    return {
        "launch": SimpleNamespace(
            LaunchDescription=lambda entities: SimpleNamespace(entities=entities),
            LaunchContext=lambda: SimpleNamespace(launch_configurations={}, is_shutdown=False),
        ),
        "launch.actions": SimpleNamespace(
            DeclareLaunchArgument=DeclareLaunchArgument,
            OpaqueFunction=lambda *, function: SimpleNamespace(execute=function),
            Shutdown=SimpleNamespace,
        ),
        "launch_ros": SimpleNamespace(),
        "launch_ros.actions": SimpleNamespace(Node=SimpleNamespace),
        "launch_ros.parameter_descriptions": SimpleNamespace(
            ParameterValue=lambda value, *, value_type: SimpleNamespace(
                evaluate=lambda context: value_type(value)
            )
        ),
    }


def load(file, *assignments):
    from launch import LaunchContext
    from launch.actions import DeclareLaunchArgument
    from launch_ros.actions import Node

    class RecordedNode(Node):
        def __init__(self, **given):
            super().__init__(**given)
            self.given = given

    sys.modules["launch_ros.actions"].Node = RecordedNode
    context, declared, nodes = LaunchContext(), {}, []
    context.launch_configurations.update(each.split(":=", 1) for each in assignments)

    def visit(entities):
        for entity in entities or ():
            if isinstance(entity, RecordedNode):
                nodes.append(entity.given)
                continue
            visit(entity.execute(context))
            if isinstance(entity, DeclareLaunchArgument):
                declared[entity.name] = entity.description

    visit(runpy.run_path(file)["generate_launch_description"]().entities)
    for node in nodes:
        (parameters,) = node["parameters"]
        node["parameters"] = {name: parameters[name].evaluate(context) for name in parameters}
        # One crashes after the other.
        node["ends_it"] = bool(node.pop("on_exit")(SimpleNamespace(returncode=1), context))
    return {"arguments": declared, "nodes": nodes}


if __name__ == "__main__":
    sys.modules |= stand_in() if sys.flags.no_site else dict.fromkeys(HIDDEN.split())
    print(json.dumps(load(*sys.argv[1:])))
