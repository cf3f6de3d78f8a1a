"""Write the shipped profiles: ``python3 tools/make_presets/profiles.py FOLDER_OF_ANSUR_II``."""

import csv
import json
import statistics
import sys
from pathlib import Path

from build import ROOT

AXES = ("index_mcp_x", "index_pip", "middle_mcp_x", "middle_pip")
SUBJECTS = {
    "FS1": (98, "d5.0", "d6.5", None, "v9.0"),  # The third is printed as a range.
    "FS2": (102, "v11.5", "d5.2", "v18.4", "d14.7"),
    "FS3": (104, "d3.5", "d6.0", "v4.5", "d7.0"),
    "FS4": (105, "v4.5", "d7.5", "d5.5", "d3.5"),
    "MS1": (106, "d6.0", "d5.0", "v6.4", "d5.0"),
    "MS2": (114, "v15.0", "d6.9", "v21.0", "d9.3"),
    "MS3": (116, "d4.5", "d5.0", "d5.6", "d6.3"),
    "MS4": (127, "d10.8", "d9.9", "d11.2", "d11.0"),
}
"""Table 1 of van Nierop et al.: the middle finger's length, then lock and shift, in millimetres."""
FINGER_SHARE = 110 / 194
"""A middle finger against its hand's length, from the survey means of men."""
PERCENTILES = {"SMALL": 5, "MEDIAN": 50, "LARGE": 95}


def subject_profiles() -> list[dict]:
    """The paper's eight subjects."""
    return [
        {
            "name": f"SUBJECT_{name}",
            "description": f"The size and the ovoid shifts of subject {name} of van Nierop et al.",
            "length": round(finger / FINGER_SHARE / 1000, 3),
            "axes": {
                axis: {
                    "shift": round(float(entry[1:]) / 1000, 4),
                    "lock": {"d": "DORSAL", "v": "VOLAR"}[entry[0]],
                }
                for axis, entry in zip(AXES, shifts, strict=True)
                if entry
            },
        }
        for name, (finger, *shifts) in SUBJECTS.items()
    ]


def survey_profiles(folder: Path) -> list[dict]:
    """Percentiles of hand length, each with the median breadth of the hands within 2 mm of it."""
    profiles = []
    for sex, word in (("FEMALE", "WOMAN"), ("MALE", "MAN")):
        with (folder / f"ANSUR II {sex} Public.csv").open(encoding="latin-1") as file:
            hands = [
                (int(row["handlength"]), int(row["handbreadth"])) for row in csv.DictReader(file)
            ]
        cuts = statistics.quantiles([length for length, _ in hands], n=100)
        for size, percentile in PERCENTILES.items():
            length = round(cuts[percentile - 1])
            breadth = statistics.median(wide for long, wide in hands if abs(long - length) <= 2)
            description = f"The {percentile}th percentile of {sex.lower()} hand length in ANSUR II"
            sizes = {"length": length / 1000, "breadth": breadth / 1000}
            profiles.append({"name": f"{word}_{size}", "description": description, **sizes})
    return profiles


if __name__ == "__main__":
    default = {"name": "DEFAULT", "description": "An adult hand, between a woman's and a man's"}
    for profile in (default, *subject_profiles(), *survey_profiles(Path(sys.argv[1]))):
        path = ROOT / "presets" / "profiles" / f"{profile['name'].lower()}.json"
        path.write_text(json.dumps({"format": 1, **profile}, indent=2) + "\n")
