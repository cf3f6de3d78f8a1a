"""Natural Hand: an anatomical hand for Blender. Scripts use ``natural_hand.api``.

Imports wait for ``register``, so that the parts written in numpy load without Blender.
"""

from typing import Any

_commands: list[object] = []


def register() -> None:
    """Add the operators, the panels and the ``--command`` to Blender."""
    import bpy

    from . import cli, operators, panels
    from .api.interface import start_watching

    for each in (*operators.CLASSES, *panels.CLASSES):
        bpy.utils.register_class(each)
    panels.register()
    start_watching()
    add_command: Any = bpy.utils.register_cli_command
    _commands.append(add_command("natural_hand", cli.run_in_blender))


def unregister() -> None:
    """Remove all that ``register`` added."""
    import bpy

    from . import operators, panels
    from .api.interface import stop_watching

    bpy.utils.unregister_cli_command(_commands.pop())
    stop_watching()
    panels.unregister()
    for each in reversed((*operators.CLASSES, *panels.CLASSES)):
        bpy.utils.unregister_class(each)
