"""placebits calibrate"""

from pathlib import Path
from typing import Annotated

from typer import Option

from placebits.cli.output import AsJson, print_json, print_table


def calibrate(
    out: Annotated[Path, Option(metavar="FILE", help="A new YAML file.")] = Path("device.yaml"),
    base: Annotated[
        str, Option(metavar="DEVICE", help="The profile that gives what cannot be timed.")
    ] = "pixel-7",
    index: Annotated[
        Path | None, Option(metavar="DIR", help="Time this index's models and default codec.")
    ] = None,
    photos: Annotated[
        Path | None, Option(metavar="SOURCE", help="A folder or manifest of photos to time.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Time each stage of a query on one core of this machine, and write a device profile.

    Without --index and --photos, it uses a small generated city.

    Example: placebits calibrate --index city.index --photos photos.csv --out laptop.yaml
    """
    from placebits_sim.calibration import calibrate_device

    timings = calibrate_device(out, base, index, photos)
    if as_json:
        stages = {timing.stage: timing.figures() for timing in timings}
        return print_json({"path": out, "stages": stages})
    rows = (
        [timing.stage, f"{timing.basis}: {timing.cost()}", f"{1000 * timing.photo_s:,.2f}"]
        for timing in timings
    )
    print_table(["Stage", "In the profile", "CPU ms a photo"], rows, text=2)
    return print(f"Wrote {out}, with the power figures of {base}. Give it as a fleet's device.")
