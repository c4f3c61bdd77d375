"""Top-1 accuracy of the default codec, beside Faiss at the same bits on the same features.

Usage: python benchmarks/accuracy.py WORK_DIR FEATURES MANIFEST...

Several manifests are folds, and are pooled. An index already in WORK_DIR is reused. Faiss
(faiss-cpu) gets PCA and ITQ at 48 bits, and then again with the fix as well, free of charge.
"""

import sys
from pathlib import Path

import faiss
import numpy as np
import polars as pl

import placebits
from placebits_cloud.index.index import Index
from placebits_core.atlas import point_of
from placebits_core.inputs.collection import read_queries
from placebits_sim.evaluation.asking import EvaluationOptions, noisy_fixes
from placebits_sim.truth import right_references

BITS, RADIUS_M = 48, 150.0


def faiss_rows(index: Index, manifest: Path) -> list[dict[str, object]]:
    assert index.manifest.embedder
    references, model = index.references(), index.model(index.manifest.embedder)
    coder = faiss.index_factory(references.vectors.shape[1], f"PCA{BITS},ITQ,LSH")
    coder.train(references.vectors)
    codes, options = coder.sa_encode(references.vectors), EvaluationOptions()
    alone, near = [], []
    for number, query in enumerate(read_queries(manifest)):
        code = coder.sa_encode(query.description().under(model)[None])
        hamming = np.bitwise_count(codes ^ code).sum(axis=1)
        right = right_references(query, references, options.within_m)
        alone.append(hamming.argmin() in right)
        for fix in filter(None, noisy_fixes(query, number, options)):
            too_far = np.linalg.norm(references.points - point_of(fix), axis=1) > RADIUS_M
            near.append((hamming + BITS * too_far).argmin() in right)
    found = {"Faiss": alone, f"Faiss within {RADIUS_M:.0f} m of the fix": near}
    shared = {"queries": len(alone), "bootstrap_bytes": 4 * BITS * references.vectors.shape[1]}
    return [
        {"codec": name, "top1": np.mean(right), "mean_bits": BITS, **shared}
        for name, right in found.items()
        if right
    ]


def main(work: Path, features: str, manifests: list[Path]) -> None:
    rows: list[dict[str, object]] = []
    for manifest in manifests:
        folder = work / f"{manifest.parent.name}-{manifest.stem}-{features}"
        if not folder.exists():
            placebits.build(manifest, folder, features=features)
        index = Index.open(folder)
        evaluation = placebits.evaluate(folder, manifest, codecs=[index.codec()])
        rows += [vars(result) for result in evaluation.results + evaluation.yardsticks]
        rows += faiss_rows(index, manifest)
    figures = ["top1", "mean_bits", "codebook_bytes", "bootstrap_bytes"]
    table = pl.DataFrame(rows, {"codec": str, "queries": int, **dict.fromkeys(figures, float)})
    pooled = (pl.col(figures) * pl.col("queries")).mean() / pl.col("queries").mean()
    print(table.group_by("codec", maintain_order=True).agg(pooled.round(3)).write_csv())


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], list(map(Path, sys.argv[3:])))
