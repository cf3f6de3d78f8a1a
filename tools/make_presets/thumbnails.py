"""Draw the thumbnails of the shipped postures, with the code that draws those of users."""

from natural_hand.presets import shipped_postures
from natural_hand.rig.skin.hand.thumbnail import portrait_png

if __name__ == "__main__":
    for posture in shipped_postures.postures().values():
        posture.thumbnail.write_bytes(portrait_png(posture.pose))
    print(f"Drew {len(shipped_postures.postures())} thumbnails")
