"""Furniture round a body that stands away from the origin, and shots that use it."""

from collections.abc import Callable
from itertools import product

import bpy
import numpy as np
from mathutils import Matrix

from natural_hand import api
from natural_hand.api.body.handle import poser_of
from natural_hand.api.exporting.scene_files import go_to_frame
from natural_hand.rig.anatomy.body.pose import STANDING
from natural_hand.rig.kinematics.transforms import nearest_rotation, transform_points
from scenes import props

_FACES = (0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)
_WOOD, _CARD, _CHINA = (0.42, 0.28, 0.16, 1), (0.25, 0.42, 0.55, 1), (0.75, 0.15, 0.12, 1)


class Room:
    """Points are metres from the body's feet, which face -Y, and grow with its stature."""

    def __init__(self, body: api.Body, place: tuple = (2, -1), turn: float = 0.6) -> None:
        self.body, self.boxes = body, {}
        top = body.rig
        while top.parent:
            top = top.parent
        top.parent = bpy.data.objects.new("Stage", None)
        bpy.context.scene.collection.objects.link(top.parent)
        top.parent.location[:2], top.parent.rotation_euler.z = place, turn
        go_to_frame(1)
        self.matrix = poser_of(body).to_world()
        if not body.rig.animation_data or not body.rig.animation_data.action:
            body.apply_pose(STANDING)
        self.floor = self.solid("Floor", [((-2, -2.5, -0.1), (2, 1.5, 0))], (0.2, 0.2, 0.22, 1))

    def at(self, *point: float) -> np.ndarray:
        """Return a point in the world."""
        return transform_points(self.matrix, point)

    def solid(self, name: str, boxes: list, colour: tuple = _WOOD) -> bpy.types.Object:
        """Add one mesh of boxes, each given by two corners."""
        boxes = np.sort(boxes, axis=1)
        points = [each for box in boxes for each in product(*box.T)]
        faces = [[8 * n + each for each in face] for n in range(len(boxes)) for face in _FACES]
        added = props.add_mesh(name, np.multiply(points, 1000), faces, smooth=False)
        added.data.materials.append(props.plain_material(name, colour))
        added.matrix_world, self.boxes[added.name] = Matrix(self.matrix.tolist()), boxes
        bpy.context.view_layer.update()
        return added

    def table(self, edge: float = 0.3, height: float = 0.75) -> bpy.types.Object:
        """Add a table whose edge is so far before the feet."""
        top = (-0.7, -edge, height - 0.03), (0.7, -edge - 0.8, height)
        corners = product((-0.66, 0.61), (-edge - 0.04, -edge - 0.71))
        return self.solid(
            "Table", [top, *(((x, y, 0), (x + 0.05, y - 0.05, height - 0.03)) for x, y in corners)]
        )

    def shelves(self, edge: float = 0.62, heights: tuple = (0.75, 1.1, 1.45)) -> bpy.types.Object:
        """Add a rack of shelves with a back."""
        back, top = -edge - 0.36, max(heights)
        boards = [((-0.55, -edge, each - 0.025), (0.55, back, each)) for each in heights]
        sides = [
            ((x, y, 0), (x * 1.05, y - 0.03, top))
            for x in (-0.55, 0.55)
            for y in (-edge, back + 0.03)
        ]
        return self.solid(
            "Shelves", [*boards, *sides, ((-0.55, back, 0), (0.55, back - 0.02, top))]
        )

    def chair(self, edge: float = 0.17, height: float = 0.44) -> bpy.types.Object:
        """Add a chair whose edge is so far behind the ankles."""
        seat = (-0.23, edge, height - 0.04), (0.23, edge + 0.44, height)
        back = (-0.23, edge + 0.44, height), (0.23, edge + 0.47, height + 0.45)
        corners = product((-0.23, 0.19), (edge + 0.02, edge + 0.43))
        return self.solid(
            "Chair", [seat, back, *(((x, y, 0), (x + 0.04, y + 0.04, height)) for x, y in corners)]
        )

    def stand(self, prop: bpy.types.Object, *point: float, turn: float = 0.0) -> bpy.types.Object:
        """Stand a prop on a point, turned to the body's left by some degrees."""
        rotation = Matrix(nearest_rotation(self.matrix[:3, :3]).tolist())
        rotation = rotation @ Matrix.Rotation(np.radians(turn), 3, "Z") @ prop.matrix_world.to_3x3()
        corners = np.array([rotation @ each.co for each in prop.data.vertices])
        prop.matrix_world = rotation.to_4x4()
        prop.location = self.at(*point) - (0, 0, corners[:, 2].min())
        if not prop.data.materials:
            prop.data.materials.append(props.plain_material("Prop", _CHINA))
        bpy.context.view_layer.update()
        return prop

    def box(self, *point: float, size: tuple = (0.34, 0.26, 0.22)) -> bpy.types.Object:
        """Stand a cardboard box on a point."""
        corners = np.multiply([*product((-500, 500), repeat=3)], size) * self.body.stature / 1.75
        box = props.add_mesh("Box", corners, list(_FACES), smooth=False)
        box.data.materials.append(props.plain_material("Card", _CARD))
        return self.stand(box, *point)


def after(move: api.Move | api.Reach) -> None:
    """Go to the frame at which the next move starts."""
    go_to_frame(move.frames[1])


def _mug(room: Room, ahead: float, **options: object) -> bpy.types.Object:
    mug, body = room.stand(props.mug(), -0.2, -ahead, 0.75, turn=150), room.body
    after(body.key_reach(mug, grip=True, **options))
    after(body.key_carry("MOUTH"))
    after(body.key_put_down(room.at(-0.02, -ahead - 0.03, 0.75)))
    after(body.key_return())
    return mug


def drink(room: Room) -> bpy.types.Object:
    """Take a mug from a table, drink, put it down and return."""
    room.table()
    return _mug(room, 0.45)


def seated(room: Room) -> bpy.types.Object:
    """Sit down at a desk, do the same, and stand up."""
    room.chair()
    room.table(edge=0.2)
    after(room.body.key_sit())
    mug = _mug(room, 0.28)
    after(room.body.key_stand())
    return mug


def step(room: Room) -> bpy.types.Object:
    """Step to some shelves, take a bottle from under a board to another, and step back."""
    room.shelves(edge=1.0)
    bottle, body = room.stand(props.bottle(65), -0.15, -1.12, 1.1), room.body
    after(body.key_reach(bottle, grip=True))
    after(body.key_put_down(room.at(0.1, -1.12, 0.75)))
    after(body.key_return())
    return bottle


def lift(room: Room) -> bpy.types.Object:
    """Lift a box from the floor to a shelf with both hands."""
    room.shelves(edge=0.85)
    box, body = room.box(0, -0.42, 0), room.body
    after(body.key_reach(box, grip=True, side="BOTH"))
    after(body.key_carry("BODY", side="BOTH"))
    after(body.key_put_down(room.at(0, -1.0, 1.1), side="BOTH"))
    after(body.key_return())
    return box


def stoop(room: Room) -> bpy.types.Object:
    """Stoop for a ball, and put it on a table."""
    room.table(edge=0.8)
    ball, body = room.stand(props.ball(75), -0.2, -0.42, 0), room.body
    after(body.key_reach(ball, grip=True, strategy="STOOP"))
    after(body.key_put_down(room.at(-0.15, -0.95, 0.75)))
    after(body.key_return())
    return ball


def partner(room: Room, apart: float = 1.15, sex: str = "FEMALE") -> api.Body:
    """Add a mannequin who faces the body."""
    other = api.add_body(sex=sex, percentile=50)
    other.rig.location = room.at(0, -apart, 0)
    ahead = room.at(0, 1, 0) - room.at(0, 0, 0)
    other.rig.rotation_euler.z = np.arctan2(ahead[0], -ahead[1])
    other.apply_pose(STANDING)
    return other


def hand_over(room: Room) -> bpy.types.Object:
    """Take a bottle from a stand, and give it to someone."""
    room.solid("Stand", [((-0.7, -0.1, 0), (-0.4, -0.45, 0.9))])
    bottle, body, other = room.stand(props.bottle(65), -0.48, -0.28, 0.9), room.body, partner(room)
    after(body.key_reach(bottle, grip=True))
    after(body.key_hand_over(other)[1])
    other.key_carry("BODY")
    after(body.key_return())
    return bottle


SHOTS: dict[str, Callable[[Room], bpy.types.Object]] = {
    each.__name__: each for each in (drink, seated, step, lift, stoop, hand_over)
}
