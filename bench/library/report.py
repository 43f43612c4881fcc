"""Makes the docs' tables and chart from the CSV of library-bench.

usage: pip install pandas matplotlib tabulate; python3 bench/library/report.py results.csv chart.svg
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

HEADLINE = 2**27
FEW = "500 arrays"
OURS = {"apply": ["transform", "for_each"], "sum": ["reduce"], "scan": ["inclusive_scan"]}
BY_HAND = ["map", "search", "block per array", "bins"]
OTHERS = {
    "apply": ["transform with a kept plan", *BY_HAND],
    "sum": ["reduce with a kept plan", "CUB segmented"],
    "scan": ["CUB by key"],
}


def times_of(results: pd.DataFrame, job: str) -> pd.DataFrame:
    rows = results[results.job == job]
    return rows.pivot_table("microseconds", ["type", "lengths", "elements"], "way", sort=False)


def at_headline(times: pd.DataFrame) -> pd.DataFrame:
    return times.query(f"elements == {HEADLINE} or lengths == '{FEW}'").droplevel("elements")


def show(table: pd.DataFrame, digits: int = 2) -> None:
    text = table.map(lambda value: "" if pd.isna(value) else f"{value:.{digits if value < 100 else 0}f}")
    print(text.reset_index().to_markdown(index=False, disable_numparse=True), end="\n\n")


def by_size(ratios: dict[str, pd.Series]) -> pd.DataFrame:
    """The worst ratio over the lengths, for each size."""
    table = pd.concat(ratios, names=["call"]).drop(FEW, level="lengths", errors="ignore")
    worst = table.groupby(["call", "type", "elements"], sort=False).max().unstack(sort=False)
    return worst.rename(columns=lambda elements: f"2^{elements.bit_length() - 1}")


def show_flat(results: pd.DataFrame) -> None:
    scale, axpy = times_of(results, "scale"), times_of(results, "axpy")
    ratios = {
        "transform, scale": scale["transform"] / scale["CUB transform"],
        "transform, axpy": axpy["transform"] / axpy["CUB transform"],
        "for_each, axpy": axpy["for_each"] / axpy["CUB bulk"],
    }
    show(by_size(ratios), 3)
    images = times_of(results, "image")
    gigabytes = 2e-3 * images.index.get_level_values("elements").to_numpy()
    show(images.rdiv(gigabytes, axis="index").droplevel(["type", "elements"]))


def show_ragged(results: pd.DataFrame) -> None:
    ratios: dict[str, pd.Series] = {}
    for job, ours in OURS.items():
        times = times_of(results, job)
        over_floor = times[ours + OTHERS[job]].div(times["floor"], axis="index")
        ratios |= {way: over_floor[way] for way in ours}
        over_floor.insert(0, "floor, µs", times["floor"])
        show(at_headline(over_floor))
    sums = times_of(results, "sum")
    show(by_size(ratios | {"reduce / CUB segmented": sums["reduce"] / sums["CUB segmented"]}))


def draw(results: pd.DataFrame, path: str) -> None:
    times = at_headline(times_of(results, "apply")).loc["float"]
    over_floor = times[["transform", *BY_HAND]].div(times["floor"], axis="index")
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": ""})
    colours = ["#d1495b", "#1d3557", "#457b9d", "#8fb8c9", "#b8b8b8"]
    axes = over_floor.plot.bar(logy=True, rot=0, width=0.85, figsize=(9, 3.8), color=colours, ylim=(0.8, 500))
    axes.bar_label(axes.containers[0], fmt="%.2f", fontsize=7)
    axes.set(title="Scaling ragged arrays of floats on an H100", ylabel="time over the byte floor")
    axes.yaxis.set_major_formatter("{x:g}×")
    axes.legend(["warpfit::transform", *BY_HAND], frameon=False)
    axes.figure.savefig(path, bbox_inches="tight", metadata={"Date": None})


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    results = pd.read_csv(sys.argv[1])
    show_flat(results)
    show_ragged(results)
    draw(results, sys.argv[2])


if __name__ == "__main__":
    main()
