"""The materials that all hands, mannequins and reach volumes of a file share."""

from typing import Any

import bpy
import numpy as np

from ...skin.hand.build import reference_creases
from ..versions import node_tree_of

FLUSH = "flush"
"""The mesh attribute that says how red the skin is."""

PLAIN = " (exported)"
"""Ends the name of a ``plain_material``."""

_MARK = "natural_hand_material"
_SKIN = (0.60, 0.345, 0.235, 1.0)
_NAIL = (0.70, 0.44, 0.38, 1.0)
_CLOTHES = {"suit": (0.16, 0.25, 0.34, 1.0), "trim": (0.035, 0.045, 0.06, 1.0)}
_FLUSHED = (1.06, 0.76, 0.80, 1.0)
_CREASED = (0.66, 0.50, 0.47, 1.0)
"""The last two multiply the skin's colour, so that one swatch changes the whole complexion."""


def hand_materials() -> list[bpy.types.Material]:
    """Return the skin's material and the nails'."""
    ours = {each.get(_MARK): each for each in bpy.data.materials if not each.library}
    return [ours.get("skin") or _skin(), ours.get("nail") or _material("nail", _NAIL, 0.3)[0]]


def body_materials() -> list[bpy.types.Material]:
    """Return the mannequin's materials: its skin, its suit, and its shoes and trim."""
    ours = {each.get(_MARK): each for each in bpy.data.materials if not each.library}
    clothes = (ours.get(kind) or _material(kind, _CLOTHES[kind], 0.7)[0] for kind in _CLOTHES)
    return [hand_materials()[0], *clothes]


def reach_material(label: str, colour: tuple[float, ...]) -> bpy.types.Material:
    """Return a matt material of a colour with its opacity."""
    mark = f"reach {colour}"
    for each in bpy.data.materials:
        if each.get(_MARK) == mark and not each.library:
            return each
    material, shader = _material(label, colour, 0.8)
    material[_MARK], shader.inputs["Alpha"].default_value = mark, colour[3]
    material.surface_render_method = "BLENDED" if colour[3] < 1 else "DITHERED"
    return material


def plain_material(material: bpy.types.Material) -> bpy.types.Material:
    """Return a material that exporters understand. For our skin's, a new one of one colour."""
    if material.get(_MARK) != "skin":
        return material
    name = material.name + PLAIN
    if name not in bpy.data.materials:
        swatch: Any = next((n for n in node_tree_of(material).nodes if n.type == "RGB"), None)
        colour = swatch.outputs[0].default_value if swatch else material.diffuse_color
        _material("plain", colour[:], material.roughness)[0].name = name
    return bpy.data.materials[name]


def _material(
    kind: str, colour: tuple[float, ...], roughness: float
) -> tuple[bpy.types.Material, Any]:
    material = bpy.data.materials.new(f"Natural Hand {kind.title()}")
    material[_MARK] = kind
    material.diffuse_color = colour
    material.roughness = roughness
    shader: Any = next(
        node for node in node_tree_of(material).nodes if node.type == "BSDF_PRINCIPLED"
    )
    shader.inputs["Base Color"].default_value = colour
    shader.inputs["Roughness"].default_value = roughness
    return material, shader


def _skin() -> bpy.types.Material:
    material, shader = _material("skin", _SKIN, 0.52)
    shader.inputs["Specular IOR Level"].default_value = 0.35
    tree = node_tree_of(material)

    def node(kind: str, x: float, y: float, label: str = "") -> Any:
        added = tree.nodes.new(f"ShaderNode{kind}")
        added.location, added.label = (shader.location.x + x, shader.location.y + y), label
        return added

    def tinted(base: Any, amount: Any, tint: tuple[float, ...], x: float) -> Any:
        multiply = node("Mix", x, 0)
        multiply.data_type, multiply.blend_type = "RGBA", "MULTIPLY"
        factor, first, second = (socket for socket in multiply.inputs if socket.enabled)
        tree.links.new(amount, factor)
        tree.links.new(base, first)
        second.default_value = tint
        return next(socket for socket in multiply.outputs if socket.enabled)

    colour = node("RGB", -760, 120, "Skin Colour").outputs[0]
    colour.default_value = _SKIN
    redness = node("Attribute", -760, -100)
    redness.attribute_name = FLUSH
    creases = node("TexImage", -860, -320)
    creases.image = _crease_image()
    depth = node("Invert", -500, -280)
    tree.links.new(creases.outputs["Color"], depth.inputs["Color"])
    colour = tinted(colour, redness.outputs[2], _FLUSHED, -500)
    tree.links.new(tinted(colour, depth.outputs[0], _CREASED, -260), shader.inputs["Base Color"])
    return material


def _crease_image() -> bpy.types.Image:
    creases = reference_creases()
    image = bpy.data.images.new("Natural Hand Creases", *creases.shape, is_data=True)
    pixels: Any = image.pixels
    pixels.foreach_set(np.dstack([creases, creases, creases, np.ones_like(creases)]).ravel())
    image.pack()
    return image
