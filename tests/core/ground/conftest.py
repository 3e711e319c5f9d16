import pytest

from alight.ground.importing.files import draft_from


@pytest.fixture
def draft(tmp_path):
    def draft(content, name="cart.urdf", **arguments):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return draft_from(path, tmp_path, arguments)

    return draft
