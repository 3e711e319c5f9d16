"""Small robots, written as URDF."""

BOX = '<box size="0.4 0.2 0.1"/>'


def link(name, shape="", at="0 0 0", turn="0 0 0", mass=0.5, role="collision"):
    solid = f'<{role}><origin xyz="{at}" rpy="{turn}"/><geometry>{shape}</geometry></{role}>'
    weight = f'<inertial><mass value="{mass}"/></inertial>'
    return f'<link name="{name}">{solid * bool(shape)}{weight}</link>'


def joint(child, at, kind="fixed", turn="0 0 0", axis="0 0 1", parent="base", more=""):
    return f"""<joint name="{child}_joint" type="{kind}"><origin xyz="{at}" rpy="{turn}"/>
        <parent link="{parent}"/><child link="{child}"/><axis xyz="{axis}"/>{more}</joint>"""


def wheel(name, at, radius=0.05, **more):
    """Its frame lies on its side, as vendors have it."""
    tyre = link(name, f'<cylinder radius="{radius}" length="0.02"/>')
    return tyre + joint(name, at, "continuous", "-1.5708 0 0", **more)


def cart(*more, body=BOX, role="collision", limit=""):
    """The root lies 0.1 m behind the axle and 0.03 m above it."""
    return "".join(
        [
            '<robot name="cart">',
            link("base", body, mass=3, role=role),
            wheel("left", "0.1 0.15 -0.03", more=limit),
            wheel("right", "0.1 -0.15 -0.03", more=limit),
            *more,
            "</robot>",
        ]
    )
