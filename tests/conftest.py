import atexit
import os
import sys
import tempfile
from pathlib import Path

# Before bpy loads, so that no test reads or writes the developer's own Blender profile.
_profile = tempfile.TemporaryDirectory()
os.environ["BLENDER_USER_RESOURCES"] = _profile.name
# Before numpy loads. There is a worker for each core already.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import bpy  # noqa: E402
import pytest  # noqa: E402

pytest.register_assert_rewrite("support")

from hypothesis import HealthCheck, Phase, settings  # noqa: E402
from scenes import saved  # noqa: E402
from support import add_ball  # noqa: E402

import natural_hand  # noqa: E402
from natural_hand import api  # noqa: E402
from natural_hand.cli import main  # noqa: E402

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.explicit, Phase.generate],  # Shrinking a case that builds rigs takes minutes.
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="also run the tests marked as long")


def pytest_collection_modifyitems(config, items):
    """Leave out the long tests, unless the flag, a marker or their own name asks for them."""
    if config.getoption("long") or config.getoption("markexpr"):
        return
    named = {Path(each.partition("::")[0]).name for each in config.args if "::" in each}
    long = [i for i in items if i.get_closest_marker("long") and i.path.name not in named]
    config.hook.pytest_deselected(items=long)
    items[:] = [each for each in items if each not in long]


def pytest_sessionfinish(exitstatus):
    """Leave with the true status before Blender shuts down, where 4.2 crashes and 4.5 can hang."""

    def leave():
        _profile.cleanup()
        sys.stdout.flush()
        os._exit(int(exitstatus))

    atexit.register(leave)


@pytest.fixture(scope="session", autouse=True)
def saved_scenes(tmp_path_factory):
    """Build each hand, body and character once a run, for all workers."""
    own = tmp_path_factory.getbasetemp()
    saved.folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "scenes"
    saved.folder.mkdir(exist_ok=True)


@pytest.fixture(autouse=True)
def scene():
    """A new, empty file for each test."""
    bpy.ops.wm.read_homefile(use_empty=True)
    yield bpy.context.scene
    if "rigify" in bpy.context.preferences.addons:  # Blender would hang at exit.
        bpy.ops.preferences.addon_disable(module="rigify")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The folder of the user's postures, empty for each test."""
    monkeypatch.setenv("NATURAL_HAND_LIBRARY", str(tmp_path / "library"))
    return tmp_path / "library" / "postures"


@pytest.fixture
def hand():
    return api.find_hands(saved.add_rig("hand", api.add_hand))["R"]


@pytest.fixture
def bare():
    """A hand with no skin."""
    return api.add_hand(skin=False)


@pytest.fixture
def addon():
    natural_hand.register()
    yield bpy.ops.natural_hand
    natural_hand.unregister()


@pytest.fixture
def active(addon):
    """A hand that the operators work on."""
    addon.add_hand()
    return api.find_hands(bpy.context.object)["R"]


@pytest.fixture
def body():
    return api.find_body(saved.add_rig("body", api.add_body))


@pytest.fixture
def ball():
    """A handball on the floor."""
    return add_ball((0.5, -0.5, 0.093), 0.093)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Run a line of the command in this process, and return what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        assert main(line.split()) == status
        printed = capsys.readouterr()
        return printed.err if status else printed.out

    return run
