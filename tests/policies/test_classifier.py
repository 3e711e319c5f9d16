"""From marks in a recording to a success classifier."""

import json
from contextlib import closing

import cv2
import numpy as np
import onnx
import pytest
from matplotlib.cbook import get_sample_data
from onnx import TensorProto, helper
from safetensors.numpy import save_file

from alight.core.images import decode, shrink
from alight.errors import AlightError
from alight.piloting import OperatorInput
from alight.readings import Thumbnail
from alight.recording.recorder import Recorder
from alight.recording.steps import step_messages
from alight.robots import load_robot
from alight_policies.classifying.backbone import ResNet, load_weights
from alight_policies.classifying.examples import examples_in
from alight_policies.classifying.training import split, train_classifier
from alight_policies.export import Graph
from alight_policies.runtime.classifier import Classifier, load_classifier
from alight_policies.runtime.pilot import NavPilot
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.sessions import open_session
from support import alight, figures, readings_at

MILITARY_UNIFORM = 652


def view(shows_mat, seed=0):
    rng = np.random.default_rng(seed)
    pixels = cv2.resize(rng.integers(80, 180, (6, 8, 3), np.uint8), (320, 240))
    centre = np.array([160, 120] if shows_mat else [160, -60]) + rng.integers(-20, 20, 2)
    return cv2.circle(pixels, centre.tolist(), 80, (220, 110, 50), -1)


def record(folder, steps):
    """Each step is a goal's number, x, whether the mat is in view (None: no frame), and a mark."""
    robot = load_robot("turtlebot3")
    pilot = NavPilot(None, robot)
    decision = pilot.step(0, readings_at(0), OperatorInput())
    with closing(Recorder(folder, robot, pilot.task)) as recorder:
        for tick, (goal, x, shows_mat, mark) in enumerate(steps):
            now, readings = tick / 10, readings_at(tick / 10, (x, 0, 0))
            if shows_mat is not None:
                readings.thumbnail = shrink(now, view(shows_mat, tick))
            decision.statuses[0].goal_number = goal
            written = list(step_messages(now, readings, OperatorInput(mark=mark), decision))
            recorder.record(now, iter(written))
    return folder


def visits(count):
    for goal in range(count):
        wins = goal % 3 > 0
        yield from ((goal, 3 * goal + x, False, None) for x in (0, 0.5, 1))
        yield goal, 3 * goal + 2, wins, None
        yield goal, 3 * goal + 2, wins, "success" if wins else "failure"


def test_a_mark_covers_where_the_robot_stood_and_leaves_its_surroundings_unlabelled(tmp_path):
    steps = [(1, x, False, None) for x in (0, 0.01, 1, 1.5, 2, 2)]
    steps += [(1, 2, None, "failure"), (2, 2, True, "success"), (2, 2.5, True, None)]
    steps += [(2, 4, False, None), *[(2, 5, None, None)] * 6, (2, 5, None, "failure")]
    examples = examples_in([record(tmp_path, steps)], 0.8)
    found = [(round(10 * x.thumbnail.stamp), x.is_success, x.mark) for x in examples]
    assert found == [(4, True, 0), (5, True, 0), *((tick, False, None) for tick in (0, 2, 9))]


def test_whole_episodes_are_held_out_with_their_share_of_successes(tmp_path):
    kept, held = split(examples_in([record(tmp_path, visits(12))], 0.8), 0)
    assert not {each.episode for each in kept} & {each.episode for each in held}
    assert sorted({x.mark: x.is_success for x in held if x.mark is not None}.values()) == [0, 1, 1]


def test_the_backbone_is_the_pretrained_network(backbone):
    weights, graph = backbone, Graph()
    pooled = graph.apply("GlobalAveragePool", ResNet(graph, weights).features("image", 4)[-1])
    head = weights["fc.weight"], weights["fc.bias"]
    graph.apply("Gemm", graph.apply("Flatten", pooled), *head, transB=1)
    source = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, 224, 224, 3])
    sink = helper.make_tensor_value_info("classes", TensorProto.FLOAT, [1, 1000])
    portrait = cv2.imread(get_sample_data("grace_hopper.jpg", asfileobj=False))[44:556, :, ::-1]
    image = cv2.resize(portrait, (224, 224), interpolation=cv2.INTER_AREA)[None]
    (classes,) = open_session(graph.serialised([source], [sink], {}), "").run(
        None, {"image": image}
    )
    assert MILITARY_UNIFORM in np.argsort(-classes[0])[:3]


@pytest.fixture(scope="module")
def trained(tmp_path_factory, backbone):
    folder = tmp_path_factory.mktemp("classifier")
    return figures("classifier", record(folder / "marked é", visits(24)), "--out", folder)


def test_the_command_learns_what_success_looks_like(trained):
    assert (trained["marks"], trained["successes"]) == (6, 4)
    assert (trained["accuracy"], trained["false_alarms"]) == (1, 0)
    classifier = load_classifier(trained["classifier"])
    for shows_mat in (True, False):
        dim = (view(shows_mat, 999) * 0.7).astype(np.uint8)
        assert classifier.sees_success(shrink(0, dim)) is shows_mat
    for damaged in (b"", b"\xff\xd8 no picture"):
        assert decode(Thumbnail(0, damaged)) is None
        assert not classifier.sees_success(Thumbnail(0, damaged))


def test_a_wrong_classifier_is_refused(trained):
    content = load_classifier(trained["classifier"]).content

    def described(**changes):
        model = onnx.load_from_string(content)
        (entry,) = model.metadata_props
        entry.value = json.dumps(json.loads(entry.value) | changes)
        return model.SerializeToString()

    for wrong, cause in [
        (content[:-5000], "not a sound ONNX file"),
        (load_policy("nav-jackal").content, "made by `alight classifier`"),
        (described(format=2), "Upgrade alight"),
        (described(sample_logit=1234.0), "does not reproduce"),
    ]:
        with pytest.raises(AlightError, match=cause):
            Classifier(wrong, "x.onnx")


def test_recordings_and_backbones_that_will_not_do_are_named(tmp_path):
    with pytest.raises(AlightError, match="holds no camera frames"):
        examples_in([record(tmp_path / "blind", [(1, 0, None, "success")])], 0.8)
    result = alight("classifier", record(tmp_path / "few", visits(3)), "--out", tmp_path / "out")
    assert (result.returncode, "success is marked at 2 goals" in result.stderr) == (2, True)
    with pytest.raises(AlightError, match="cannot read backbone"):
        load_weights(str(tmp_path))
    save_file({"weight": np.zeros(1)}, tmp_path / "model.safetensors")
    with pytest.raises(AlightError, match="not a plain ResNet"):
        load_weights(str(tmp_path))


@pytest.mark.parametrize(
    "changes",
    [
        {"conv1.weight": np.ones((64, 1, 7, 7), np.float32)},
        {"conv1.weight": np.full((64, 3, 7, 7), np.nan, np.float32)},
        {"layer2.0.se.fc1.weight": np.ones(1)},
        {"layer1.2.conv1.weight": np.ones((64, 64, 3, 3), np.float32)},
    ],
)
def test_a_backbone_that_is_not_a_sound_plain_resnet_is_refused(backbone, changes):
    with pytest.raises(AlightError, match="not a sound, plain ResNet"):
        train_classifier([], backbone | changes, 0, "odd", "")
