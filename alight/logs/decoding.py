"""Messages of ROS 1 and ROS 2, under the names of ROS 2. Only standard types are ever decoded, so
the definitions in a bag, which may be of any type and in any state, are never parsed."""

from functools import cache
from pathlib import Path

import zstandard
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from alight.core.messages import Message
from alight.core.transforms import TF_MESSAGE
from alight.errors import AlightError
from alight.recording import cdr
from alight.recording.mcap_file import Entry


@cache
def topic_name(stored: str) -> str:
    return f"/{stored.lstrip('/')}"


@cache
def type_name(stored: str) -> str:
    if stored.replace("/msg/", "/") == "tf/tfMessage":
        return TF_MESSAGE
    return stored.replace("/", "/msg/") if _is_of_ros1(stored) else stored


def decoded(entry: Entry, path: Path) -> Message:
    data, name = entry.data, type_name(entry.type_name)
    try:
        if _is_of_ros1(entry.type_name):
            return _ros1_types().deserialize_ros1(data, name)
        is_packed = data[:4] == zstandard.FRAME_HEADER  # rosbag2 can also compress each message.
        return cdr.deserialise(name, zstandard.decompress(data) if is_packed else data)
    except Exception as error:
        raise AlightError(
            f"a message of {entry.topic} in {path} is damaged, or not in CDR. Copy it again"
        ) from error


def _is_of_ros1(stored_type: str) -> bool:
    """Also in an MCAP file that was converted from such a bag."""
    return stored_type.count("/") == 1


@cache
def _ros1_types() -> Typestore:
    store = get_typestore(Stores.ROS1_NOETIC)
    store.register(get_types_from_msg("geometry_msgs/TransformStamped[] transforms", TF_MESSAGE))
    return store
