"""Draw the thumbnails of the shipped postures, with the code that draws those of users."""

from natural_hand.presets import library
from natural_hand.rig.skin.portrait import portrait_png

if __name__ == "__main__":
    for posture in library.postures().values():
        posture.thumbnail.write_bytes(portrait_png(posture.pose))
    print(f"Drew {len(library.postures())} thumbnails")
