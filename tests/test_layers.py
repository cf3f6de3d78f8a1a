"""The layer check: what front ends may import, and the order of subjects inside a layer."""

from pathlib import Path

import layers
import pytest


def faults(path, source):
    return list(layers.faults(Path(path), source))


@pytest.mark.parametrize(
    ("path", "source"),
    [
        ("operators/a.py", "from .. import api"),
        ("operators/a.py", "from ..api import Hand"),
        ("operators/a.py", "from ..api.interface import units_per_metre"),
        ("panels/hand/a.py", "from ...api.hand import interface"),
        ("commands.py", "from .api.reach.interface import legend"),
        ("panels/a.py", "from ..rig.anatomy.hand.model import DIGITS"),
        ("api/__init__.py", "from .exporting.bake import bake"),
        ("api/throw/a.py", "from ..reach import solve\nfrom . import plan"),
        ("api/grip/interface.py", "from ..body.handle import Body"),
        ("api/hand/a.py", "bone.keyframe_insert('location')"),
        ("rig/blender/hand/a.py", "from ..scene import link\nfrom ..animation import fcurves"),
        ("rig/blender/a.py", "from .scene import link"),
    ],
)
def test_what_is_allowed(path, source):
    assert faults(path, source) == []


@pytest.mark.parametrize(
    ("path", "source", "message"),
    [
        ("operators/a.py", "from ..rig.blender.scene import link, editing", "import rig.blender"),
        ("panels/hand/a.py", "from ...rig import solvers", "import rig.solvers"),
        ("cli.py", "def f():\n from .rig.blender import scene", "import rig.blender"),
        ("commands.py", "from .api.hand.handle import model_of", "import api.hand.handle"),
        ("operators/a.py", "from ..api import hand", "import api.hand"),
        ("operators/a.py", "bone.keyframe_insert('location')", "write keys"),
        ("api/hand/a.py", "from ..body.handle import Body", "api.hand may not import api.body"),
        ("api/grip/a.py", "from ..library import postures", "import api.library"),
        ("api/hand/a.py", "from .interface import has_hands", "import api.interface"),
        ("rig/blender/a.py", "from .hand import pose", "import rig.blender.hand"),
        ("rig/blender/hand/a.py", "from ..props import holds", "import rig.blender.props"),
        ("rig/anatomy/hand/a.py", "from ..body import table", "import rig.anatomy.body"),
        ("panels/hand/a.py", "from ..state import a", "import panels.state"),
        ("api/juggle/a.py", "", "juggle has no place"),
    ],
)
def test_what_is_refused(path, source, message):
    (fault,) = faults(path, source)
    assert fault.startswith(f"{path}:")
    assert message in fault


def test_the_shipped_modules_pass():
    assert layers.main() == 0
