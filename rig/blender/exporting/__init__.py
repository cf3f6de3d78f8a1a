"""Reading clips as they play, and writing them as glTF or FBX."""
