"""places.yaml: the pilot writes it, and the user may edit it."""

import pytest

from alight.errors import AlightError
from alight_policies.runtime.lesson_store import lessons_beside
from alight_policies.runtime.lessons import MOST_OBSTACLES, Lane, Lessons, Obstacle
from alight_policies.runtime.policy import load_policy
from alight_policies.runtime.promotion_store import PromotionStore

POST = Obstacle(centre=(1, -2.5), radius=0.1)
TAUGHT = Lessons(
    obstacles=(POST, Obstacle(centre=(0, 1, 2), radius=0.3, guessed=True)),
    lanes=(Lane(start=(0, 0), end=(1, 0)),),
)


@pytest.fixture(scope="module")
def policy():
    return load_policy("nav-turtlebot3")


@pytest.fixture
def store(tmp_path, policy):
    store = PromotionStore(tmp_path, policy)
    store.practice.lessons = TAUGHT
    store.keep_up()
    return store


def test_lessons_outlast_a_restart_and_serve_the_deployed_policy(tmp_path, policy, store):
    assert "  - {centre: [1.0, -2.5], radius: 0.1}\n" in (tmp_path / "places.yaml").read_text()
    assert PromotionStore(tmp_path, policy).practice.lessons == TAUGHT
    assert lessons_beside(load_policy(tmp_path / "policy.onnx")) == TAUGHT
    assert lessons_beside(policy) == Lessons()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_an_edit_is_taken_up_and_its_comments_are_kept(tmp_path, store, encoding):
    text = "Obstacles:\r\n- {Centre: [1, -2.5], radius: 0.1}  # The café's door.\r\nlanes:\r\n"
    (path := tmp_path / "places.yaml").write_bytes(text.encode(encoding))
    store.keep_up()
    assert store.practice.lessons == Lessons(obstacles=(POST,))
    store.practice.lessons = TAUGHT
    store.keep_up()
    assert path.read_text("utf-8").count("# The café's door.\n") == 1


@pytest.mark.parametrize("clear", [lambda x: x.unlink(), lambda x: x.write_text("")])
def test_deleting_or_emptying_the_file_forgets_all(tmp_path, store, clear):
    clear(tmp_path / "places.yaml")
    store.keep_up()
    assert store.practice.lessons == Lessons()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("obstacles: [{center: [1, 2], radius: 1}]", "did you mean 'centre'"),
        ("obstacles: [{centre: [1], radius: 1}]", "centre"),
        ("obstacles: [{centre: [1, 2], radius: .inf}]", "radius"),
        ("lanes: [{start: [1, 2], end: [1, 2]}]", "from its start"),
        ("- 1", "must hold the keys"),
        ("format: 2", "upgrade alight"),
    ],
)
def test_a_faulty_file_is_refused_once_and_left_alone(tmp_path, store, text, cause):
    (path := tmp_path / "places.yaml").write_text(text)
    with pytest.raises(AlightError, match=rf"places\.yaml.*{cause}"):
        store.keep_up()
    assert store.practice.lessons == TAUGHT
    store.practice.lessons = Lessons(obstacles=(POST,))
    store.keep_up()
    assert path.read_text() == text


def test_the_oldest_lessons_give_way():
    obstacles = [Obstacle(centre=(x, 0), radius=1) for x in range(MOST_OBSTACLES + 1)]
    assert Lessons().with_obstacles(*obstacles).obstacles == tuple(obstacles[1:])


def test_a_new_folder_inherits_the_lessons_of_the_policy_that_it_begins_with(tmp_path, store):
    deployed, folder = load_policy(tmp_path / "policy.onnx"), tmp_path / "again"
    PromotionStore(folder, deployed).keep_up()
    assert lessons_beside(load_policy(folder / "policy.onnx")) == TAUGHT
    (folder / "places.yaml").unlink()
    assert PromotionStore(folder, deployed).practice.lessons == Lessons()


def test_somebody_elses_file_of_that_name_is_explained(tmp_path, store):
    (tmp_path / "places.yaml").write_text("kitchen: [1, 2]")
    with pytest.raises(AlightError, match=r"kitchen.*lies beside policy\.onnx"):
        lessons_beside(load_policy(tmp_path / "policy.onnx"))
