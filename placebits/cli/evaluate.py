"""placebits evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from placebits.cli.info import IndexFolder
from placebits.cli.output import AsJson, bytes_in_words, print_json, print_table
from placebits.cli.search import NoPosition, Refine

if TYPE_CHECKING:
    from placebits_sim.evaluation.evaluate import CodecResult


def evaluate(
    index: IndexFolder,
    manifest: Annotated[Path, Argument(help="A CSV manifest. Its rows marked `query` are used.")],
    codec: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeat it. By default, all in the index.")
    ] = None,
    gps_noise: Annotated[
        float, Option(metavar="METRES", help="Gaussian error on each axis, over ten draws.")
    ] = 30,
    no_position: NoPosition = False,
    within: Annotated[
        float, Option(metavar="METRES", help="How close is right, for photos with no landmark.")
    ] = 25,
    refine: Refine = 0,
    seed: Annotated[int, Option(help="For the draws of GPS error.")] = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write results.json and queries.csv here.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Measure accuracy and bits on photos that the index has not seen.

    Example: placebits evaluate city.index photos.csv --gps-noise 50
    """
    from placebits_cloud.index.index import Index
    from placebits_sim.evaluation.asking import EvaluationOptions
    from placebits_sim.evaluation.evaluate import evaluate_index

    options = EvaluationOptions(codec or (), gps_noise, not no_position, within, refine, seed)
    evaluation = evaluate_index(Index.open(index), manifest, options, out)
    if as_json:
        return print_json(evaluation.summary())
    kind = "Generated queries" if evaluation.generated else "Queries"
    print(f"{kind}: {evaluation.results[0].queries:,}. Skipped: {len(evaluation.skipped):,}.")
    header = ["Codec", "Top-1", "95% interval", "mAP@10", "P@5", "Unknown", "Bits", "Codebook"]
    return print_table(header, map(_row, evaluation.results + evaluation.yardsticks))


def _row(result: "CodecResult") -> list[str]:
    return [
        result.codec,
        f"{result.top1:.3f}",
        "{:.2f} to {:.2f}".format(*result.top1_interval),
        f"{result.map_at_10:.3f}",
        f"{result.precision_at_5:.3f}",
        f"{result.rejected:.0%}",
        f"{result.mean_bits:,.1f}",
        bytes_in_words(result.codebook_bytes),
    ]
