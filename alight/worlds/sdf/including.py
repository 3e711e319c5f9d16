"""What an <include> does to the model that it brings in."""

from xml.etree.ElementTree import Element, SubElement

from alight.worlds.sdf.poses import Frames, UnreadableError, pose_of, set_pose

_MERGED = ("link", "model", "joint", "frame", "gripper", "plugin")


def customise(model: Element, include: Element) -> None:
    """Its pose takes the place of the model's own, and is not added to it."""
    for attribute in ("name", "placement_frame"):
        if value := include.findtext(attribute, "").strip():
            model.set(attribute, value)
    for tag in ("pose", "static"):
        if given := include.findall(tag):
            model[:] = [*given, *(child for child in model if child.tag != tag)]
    model.extend(include.findall("plugin"))
    for changes in include.findall("experimental:params"):
        for change in changes:
            _apply(change, model)


def merge(model: Element) -> list[Element]:
    """Its children, for its parent to hold, and a frame where the model would have been."""
    if model.tag != "model":
        raise UnreadableError(f"an <include> merges a <{model.tag}>. Only a model can be merged")
    name = f"_merged__{model.get('name', '')}__model__"
    frame, (base, pose) = Element("frame", name=name), pose_of(model)
    if (link := model.find("link")) is not None:
        frame.set("attached_to", model.get("canonical_link") or link.get("name", ""))
        base = base or "__model__"
    set_pose(frame, pose @ Frames(model).offset_of(model), base)
    children = [child for child in model if child.tag in _MERGED]
    for child in children:
        _rebase(child, name)
    return [frame, *children]


def _rebase(child: Element, frame: str) -> None:
    """What was given in its model's frame is now given in that one."""
    if child.tag in ("link", "model") and not pose_of(child)[0]:
        pose = child.find("pose")
        (SubElement(child, "pose") if pose is None else pose).set("relative_to", frame)
    if child.tag == "frame" and not child.get("attached_to"):
        child.set("attached_to", frame)
    for element in child.findall("pose") if child.tag == "model" else child.iter():
        for attribute in ("relative_to", "attached_to", "expressed_in"):
            if element.get(attribute) == "__model__":
                element.set(attribute, frame)
        if element.tag in ("parent", "child") and (element.text or "").strip() == "__model__":
            element.text = frame


def _apply(change: Element, model: Element) -> None:
    """One entry of <experimental:params>. As in Gazebo, one that fits nothing does nothing."""
    names, action = change.attrib.pop("element_id", ""), change.attrib.pop("action", "")
    parent = target = model
    for name in filter(None, names.split("::")):
        named = [child for child in target if child.get("name") == name]
        if not named:
            return
        parent, target = target, next((x for x in named if x.tag == change.tag), named[0])
    if action == "add":
        target.append(change)
    elif action and target is not model:
        _act(action, change, parent, target)
    else:
        for child in change:
            _act(child.attrib.pop("action", ""), child, target, _like(child, target))


def _like(change: Element, parent: Element) -> Element | None:
    name = change.get("name")
    return next((x for x in parent.findall(change.tag) if name in (None, x.get("name"))), None)


def _act(action: str, change: Element, parent: Element, target: Element | None) -> None:
    if action == "add" or (target is None and action == "modify"):
        parent.append(change)
    elif target is None:
        return
    elif action == "replace":
        target[:], target.text = list(change), change.text
        target.attrib = {x: y for x, y in target.items() if x == "name"} | change.attrib
    elif action == "remove" and not len(change):
        parent.remove(target)
    elif action in ("modify", "remove"):
        if action == "modify":
            target.attrib.update(change.attrib)
            target.text = change.text
        for child in change:
            _act(action, child, target, _like(child, target))
