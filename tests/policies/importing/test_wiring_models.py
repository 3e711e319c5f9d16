"""ONNX files as other trainers write them give the actions that their own graphs give."""

import numpy as np
import onnx
import pytest
from onnx import helper

from alight.errors import AlightError
from alight.tasks.config import TaskConfig
from alight_policies.importing.importer import import_model
from foreign import ACTIONS, RANGES, TERMS, W, parsed

RANDOM = np.random.default_rng(1)
SEEN = RANDOM.uniform(0, 1, (5, 24)).astype(np.float32)
LINEAR = "(float[1, 24] x) => (float[1, 2] a) {a = MatMul(x, w)}"
LSTM = {"wi": RANDOM.normal(0, 0.3, (1, 8, 24)), "wh": RANDOM.normal(0, 0.5, (1, 8, 2))}


@pytest.fixture
def imported(turtlebot, tmp_path):
    def policy_of(model, settings=None, **changes):
        if isinstance(path := model, onnx.ModelProto):
            onnx.save(model, path := tmp_path / "theirs.onnx")
        task = {"observation": TERMS, "action": ACTIONS} | changes
        config = TaskConfig(None, "nav", task, model=settings or {})
        return import_model(path, config, turtlebot, count=0)[0]

    return policy_of


def is_linear(policy, seen=SEEN, weights=W):
    return np.allclose(policy.act(seen), np.clip(seen @ weights, -1, 1), atol=2e-3)


def runs_by_rows(policy):
    return "Scan" in [each.op_type for each in onnx.load_from_string(policy.content).graph.node]


@pytest.mark.parametrize(
    "shape", ["[1, 24]", "[n, 24]", "[n, m]", "[64, 24]", "[24]", "[1, 1, 24]"]
)
def test_an_input_of_any_rank_takes_a_whole_batch_at_once(imported, shape):
    policy = imported(parsed(LINEAR.replace("[1, 24]", shape)))
    assert is_linear(policy)
    assert not runs_by_rows(policy)


@pytest.mark.parametrize(
    ("opset", "name", "kind"),
    [(7, "float", np.float32), (23, "float16", np.float16), (17, "double", np.float64)],
)
def test_any_opset_and_any_float_will_do(imported, opset, name, kind):
    graph = f"({name}[1, 24] x) => ({name}[1, 2] a) {{y = Elu(x) a = MatMul(y, w)}}"
    policy = imported(parsed(graph, opset, kind))
    assert is_linear(policy)
    assert 11 <= onnx.load_from_string(policy.content).opset_import[0].version <= 21


@pytest.mark.parametrize("body", ["y = Reshape(x, one)", "y = ReduceMean<axes=[0]>(x)"])
def test_a_baked_batch_of_one_keeps_the_robots_apart(imported, body):
    graph = f"(float[1, 24] x) => (float[1, 2] a) {{{body} a = MatMul(y, w)}}"
    assert is_linear(imported(parsed(graph, one=[1, 24])))


def test_the_action_is_no_value_log_std_or_random_draw_whatever_the_names(imported):
    graph = """(float[1, 24] action) => (float v, float log_std, float drawn, float observation) {
        v = ReduceSum(action) log_std = Neg(observation) drawn = RandomNormalLike(observation)}"""
    graph = graph.replace("v = ", "observation = MatMul(action, w) v = ")
    assert is_linear(imported(parsed(graph)))


@pytest.mark.parametrize(
    ("names", "settings"),
    [
        (("p", "q", "r"), {}),
        (("last_command", "ranges", "z"), {}),
        (("prev_cmd", "lidar", "target"), {}),
        (("prev_a", "lidar", "target"), {}),
        (("p", "q", "r"), {"inputs": {"P": "last_command"}}),
    ],
)
def test_inputs_get_their_terms_by_name_or_else_by_size(imported, names, settings):
    last, ranges, goal = names
    sizes = {last: 2, ranges: 20, goal: 2}
    order = (ranges, goal, last) if last == "p" and not settings else names
    inputs = ", ".join(f"float[1, {sizes[each]}] {each}" for each in order)
    body = f"x = Concat<axis=1>({ranges}, {goal}, {last}) a = MatMul(x, w)"
    assert is_linear(imported(parsed(f"({inputs}) => (float[1, 2] a) {{{body}}}"), settings))


@pytest.mark.parametrize("shape", ["[1, 3, 8]", "[1, 8, 3]"])
@pytest.mark.parametrize("way", ["history", "frame_stack"])
def test_an_axis_of_periods_gets_whole_frames(imported, shape, way):
    terms = [RANGES | {"sectors": 7}, {"term": "goal_bearing"}]
    frames = SEEN.reshape(5, 3, 8)
    changes, seen = {"observation": terms, "frame_stack": 3}, SEEN
    if way == "history":
        changes = {"observation": [each | {"history": 3} for each in terms]}
        seen = np.hstack([frames[..., :7].reshape(5, -1), frames[..., 7]])
    graph = f"(float{shape} x) => (float[1, 2] a) {{y = Flatten(x) a = MatMul(y, w)}}"
    theirs = frames if shape == "[1, 3, 8]" else frames.transpose(0, 2, 1)
    expected = np.clip(theirs.reshape(5, -1) @ W, -1, 1)
    assert imported(parsed(graph), **changes).act(seen) == pytest.approx(expected, abs=1e-5)


def lstm_actions(seen):
    h, c = np.zeros((2, len(seen[0]), 2))
    for each in seen:
        gates = np.split(each @ LSTM["wi"][0].T + h @ LSTM["wh"][0].T, 4, axis=1)
        i, o, f = 1 / (1 + np.exp(-np.array(gates[:3])))
        c = f * c + i * np.tanh(gates[3])
        yield (h := o * np.tanh(c))


@pytest.mark.parametrize(
    ("names", "outputs", "settings"),
    [
        ("h_in c_in h_out c_out", "c_out h_out", {}),
        ("p q r s", "r s", {}),
        ("p q r s", "s r", {}),
        ("p q r s", "s r", {"state": {"p": "r"}}),
    ],
)
@pytest.mark.parametrize("shape", [[1, -1, 24], [1, 1, 24]])
def test_recurrent_state_is_fed_back_for_each_robot(imported, names, outputs, settings, shape):
    h, c, new_h, new_c = names.split()
    state = ", ".join(f"float[1, 1, 2] {each}" for each in outputs.split())
    graph = f"""(float[1, 24] x, float[1, 1, 2] {h}, float[1, 1, 2] {c}) => (float a, {state}) {{
        y = Reshape(x, shape)
        z, {new_h}, {new_c} = LSTM<hidden_size=2>(y, wi, wh, "", "", {h}, {c})
        a = Reshape(z, flat)}}"""
    policy = imported(parsed(graph, shape=shape, flat=[-1, 2], **LSTM), settings)
    steps, state = [SEEN, SEEN[::-1].copy(), SEEN / 2], policy.first_state(5)
    for seen, expected in zip(steps, lstm_actions(steps), strict=True):
        assert policy.act(seen, state) == pytest.approx(expected, abs=1e-5)
    assert runs_by_rows(policy) == (shape[1] == 1)


def test_a_model_is_told_of_its_first_step_and_given_its_masks(imported):
    graph = """(float[1, 24] x, bool[1] episode_starts, float[1, 2] action_masks, float[1] gain,
        float[1, 9] critic) => (float[1, 2] a, float value) {
        first = Cast<to=1>(episode_starts) y = Mul(first, action_masks) a = Mul(y, gain)
        value = ReduceSum(critic)}"""
    policy = imported(parsed(graph), {"inputs": {"gain": 0.5}})
    state = policy.first_state(5)
    assert (policy.act(SEEN, state) == 0.5).all()
    state[1] = 0
    assert policy.act(SEEN, state)[:, 0].tolist() == [0, 0.5, 0, 0, 0]


CHOICES = [[0.2, 0], [0.1, 1], [0, -0.5]]
SCORES = RANDOM.normal(0, 1, (24, 3))
CHOSEN = np.array([[1, 0], [0, 1], [-1, -0.5]])[(SEEN @ SCORES).argmax(axis=1)]
REORDERED = [1, 0, *range(19, 1, -1), 20, 21, 22, 23]
NORMALISER = {"mean": [0.5] * 24, "var": [0.04] * 24, "clip": 2}


@pytest.mark.parametrize(
    ("settings", "weights", "expected"),
    [
        ({"action": "Tanh"}, 3 * W, np.tanh(SEEN @ W * 3)),
        ({"action": "physical"}, W / 5, (SEEN @ W / 5 - [0.1, 0]) / [0.1, 1]),
        ({"log_std": True, "action": "tanh"}, np.hstack([W, -W]), np.tanh(SEEN @ W)),
        ({"choices": CHOICES}, SCORES, CHOSEN),
        ({"reverse": "ranges", "shift": {"Ranges": 2}}, W, SEEN[:, REORDERED] @ W),
        ({"normaliser": NORMALISER}, W / 3, np.clip((SEEN - 0.5) / 0.2, -2, 2) @ W / 3),
    ],
)
def test_the_settings_say_what_the_output_means(imported, settings, weights, expected):
    policy = imported(parsed(LINEAR, w=weights), settings)
    assert policy.act(SEEN) == pytest.approx(np.clip(expected, -1, 1), abs=1e-5)
    assert np.isnan(policy.act(SEEN * np.nan)).all()


def test_the_output_may_be_the_index_of_a_choice_or_one_value_each(imported):
    graph = "(float[1, 24] x) => (int64[1] a) {y = MatMul(x, w) a = ArgMax<axis=1>(y)}"
    policy = imported(parsed(graph, w=SCORES), {"choices": CHOICES})
    assert policy.act(SEEN) == pytest.approx(CHOSEN, abs=1e-6)
    graph = (
        "(float[1, 24] x) => (float turn, float go) {y = MatMul(x, w) go, turn = Split<axis=1>(y)}"
    )
    assert is_linear(imported(parsed(graph), {"output": ["go", "turn"]}))


def save_apart(folder, location="weights é.data"):
    folder.mkdir()
    path = folder / "theirs.onnx"
    onnx.save(parsed(LINEAR), path, save_as_external_data=True, location=location, size_threshold=0)
    return path, folder / location


def test_external_weights_are_folded_in(imported, tmp_path):
    path, weights = save_apart(tmp_path / "a folder")
    policy = imported(path)
    weights.write_bytes(weights.read_bytes()[:100])
    assert is_linear(type(policy)(policy.content, "a copy"))
    with pytest.raises(AlightError, match="too short"):
        imported(path)
    weights.unlink()
    with pytest.raises(AlightError, match=r"weights é\.data.* is missing"):
        imported(path)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_weights_come_only_from_the_models_folder(imported, tmp_path, way):
    path, weights = save_apart(tmp_path / "inner")
    moved, model = weights.rename(tmp_path / "other"), onnx.load(path, load_external_data=False)
    weights.symlink_to(moved)
    location = {"relative": "../other", "absolute": str(moved), "link": weights.name}[way]
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    with pytest.raises(AlightError, match="outside its folder"):
        imported(path)


TWO_ALIKE = """(float[1, 2] p, float[1, 2] q, float[1, 20] r) => (float a) {
    x = Concat<axis=1>(p, q, r) a = MatMul(x, w)}"""


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        (
            parsed(LINEAR.replace("24", "20"), w=W[:20]),
            {},
            r"takes 20 values.* gives 24: ranges 20",
        ),
        (parsed(LINEAR.replace("24", "72"), w=np.ones((72, 2))), {}, "frame_stack: 3"),
        (parsed(LINEAR, w=np.ones((24, 12))), {}, r"\[1, 12\].*another kind of robot"),
        (parsed(LINEAR, w=np.ones((24, 4))), {}, "log_std: true"),
        (parsed(LINEAR, w=W * np.nan), {}, "not finite"),
        (parsed(LINEAR.replace("a = ", "a = RandomNormalLike(y) y = ")), {}, "random actions"),
        (parsed(LINEAR.replace("MatMul", "Nonsense")), {}, "cannot be run.*Nonsense"),
        (parsed(TWO_ALIKE), {}, "cannot tell how"),
        (parsed(LINEAR), {"output": "b"}, "no such output"),
        (parsed(LINEAR), {"inputs": {"x": "range"}}, "did you mean 'ranges'"),
        (parsed(LINEAR), {"actoin": "tanh"}, "model.actoin.*did you mean 'action'"),
        (parsed(LINEAR), {"choices": [[0.5, 0], [0, 0]]}, "forward runs from 0 to 0.2"),
        (parsed(LINEAR), {"normaliser": {"mean": [0], "std": [1]}}, "has 1 means"),
        (helper.make_model(helper.make_graph([], "", [], [])), {}, "holds no network"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_model_that_does_not_fit_is_refused(imported, model, settings, cause):
    with pytest.raises(AlightError, match=cause):
        imported(model, settings)


def test_an_action_far_beyond_the_robot_is_refused(imported):
    with pytest.raises(AlightError, match="asks more than turtlebot3 can do: its top speed"):
        imported(parsed(LINEAR), action=[ACTIONS[0] | {"high": 2}, ACTIONS[1]])


def test_a_policy_or_a_checkpoint_is_no_model(imported, tmp_path):
    (path := tmp_path / "other.onnx").write_bytes(imported(parsed(LINEAR)).content)
    with pytest.raises(AlightError, match="a policy already"):
        imported(path)
    path.write_bytes(b"PK\x03\x04 and so on")
    with pytest.raises(AlightError, match="checkpoint"):
        imported(path)
