"""Makes the docs' tables and chart from the CSV of library-bench: of any one of its parts.

usage: pip install pandas matplotlib tabulate; python3 bench/library/report.py results.csv [chart.svg]
"""

import sys

import matplotlib.pyplot as plt
import pandas as pd

FEW = "500 arrays"
BY_HAND = ["map", "search", "block per array", "bins"]
# For each job: the library's way, the yardstick, and the rows of the tables.
RAGGED = {
    "apply": ("transform", "floor", []),
    "sum": ("reduce", "floor", ["reduce with a kept plan", "CUB segmented", "PyTorch"]),
    "scan": ("inclusive_scan", "floor", ["CUB segmented", "CUB by key"]),
    "SpMV": ("reduce", "cuSPARSE", ["reduce with a kept plan"]),
    "select": ("select", "floor", ["CUB flat select"]),
    "softmax": ("softmax", "floor", ["logsumexp and transform", "PyTorch"]),
    "sort": (
        "sort",
        "CUB flat",
        [
            "CUB segmented",
            "sort by a comparator",
            "sort with values",
            "CUB flat with values",
            "CUB segmented with values",
            "PyTorch",
        ],
    ),
    "top_k": ("top 32", "CUB flat", ["floor", "PyTorch", "top 1024"]),
}
# For each row of the summary: the job, the library's way, and the ways whose best it is divided by.
RATIOS = {
    "`transform` / floor": ("apply", "transform", ["floor"]),
    "`reduce` / floor": ("sum", "reduce", ["floor"]),
    "`reduce` / CUB": ("sum", "reduce", ["CUB segmented"]),
    "`inclusive_scan` / CUB": ("scan", "inclusive_scan", ["CUB segmented", "CUB by key"]),
    "SpMV / cuSPARSE": ("SpMV", "reduce", ["cuSPARSE"]),
    "`select` / floor": ("select", "select", ["floor"]),
    "`softmax` / floor": ("softmax", "softmax", ["floor"]),
    "`sort` / flat radix sort": ("sort", "sort", ["CUB flat"]),
    "`sort` / CUB": ("sort", "sort", ["CUB segmented"]),
    "`top_k` / flat sum": ("top_k", "top 32", ["CUB flat"]),
}
SWEEPS = {
    "for_each arranged": "`for_each`",
    "launches arranged": "Launches",
    "launches arranged in a graph": "In a graph",
    "launches arranged by greedy colours in a graph": "Greedy, in a graph",
    "for_each": "Unarranged: `for_each`",
    "launches in a graph": "Unarranged: in a graph",
}
PEERS = ["CUB segmented", "CUB by key", "PyTorch"]
CHART = {
    "sum": "reduce, over the byte floor",
    "scan": "inclusive_scan, over the byte floor",
    "select": "select, over the byte floor",
    "softmax": "softmax, over the byte floor",
    "sort": "sort, over a flat radix sort",
    "top_k": "top_k of 32, over a flat sum",
}


def times_of(results: pd.DataFrame, job: str) -> pd.DataFrame:
    rows = results[results.job == job]
    return rows.pivot_table("microseconds", ["type", "lengths", "elements"], "way", sort=False)


def show(table: pd.DataFrame, digits: int = 2) -> None:
    text = table.map(lambda value: "" if pd.isna(value) else f"{value:.{digits if value < 100 else 0}f}")
    print(text.reset_index().to_markdown(index=False, disable_numparse=True), end="\n\n")


def show_flat(results: pd.DataFrame) -> None:
    scale, axpy = times_of(results, "scale"), times_of(results, "axpy")
    ratios = {
        "transform, scale": scale["transform"] / scale["CUB transform"],
        "transform, axpy": axpy["transform"] / axpy["CUB transform"],
        "for_each, axpy": axpy["for_each"] / axpy["CUB bulk"],
    }
    by_size = pd.concat(ratios, names=["call"]).droplevel("lengths").unstack(sort=False)
    show(by_size.rename(columns=lambda elements: f"2^{elements.bit_length() - 1}"), 3)
    images = times_of(results, "image")
    gigabytes = 2e-3 * images.index.get_level_values("elements").to_numpy()
    show(images.rdiv(gigabytes, axis="index").droplevel(["type", "elements"]))


def show_by_hand(results: pd.DataFrame) -> None:
    times = times_of(results, "apply").droplevel(["type", "elements"])
    ways = ["transform", "for_each", "transform with a kept plan", *BY_HAND]
    over_floor = times[ways].div(times["floor"], axis="index")
    over_floor.insert(0, "floor, µs", times["floor"])
    show(over_floor)


def ragged_times(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """For each job, a row for each distribution and a column for each way."""
    lengths = results.lengths.unique()
    return {job: times_of(results, job).droplevel(["type", "elements"]).reindex(lengths) for job in RAGGED}


def show_ragged(results: pd.DataFrame) -> None:
    all_times = ragged_times(results)
    ratios = {
        name: all_times[job][ours] / all_times[job].filter(others).min(axis=1)
        for name, (job, ours, others) in RATIOS.items()
    }
    ratios["`top_k` / `sort` with values"] = (
        all_times["top_k"]["top 32"] / all_times["sort"]["sort with values"]
    )
    show(pd.DataFrame(ratios).T.rename_axis("ratio"))
    tables = {}
    for job, times in all_times.items():
        ours, yardstick, others = RAGGED[job]
        tables[job] = times.filter([ours, yardstick, *others]).T
    show(pd.concat(tables, names=["job", "way"]), 1)


def show_conflicts(results: pd.DataFrame) -> None:
    def table(pattern: str) -> pd.DataFrame:
        rows = results[results.measure.str.fullmatch(pattern)]
        return rows.pivot_table("value", ["mesh", "items"], "way", sort=False)

    show(table("us to build").add_suffix(", µs").join(table("colours").add_suffix(", colours")), 0)
    results["value"] /= results.measure.str.extract(r"us for (\d+)")[0].astype(float).fillna(1)
    show(table(r"us for \d+ sweeps")[list(SWEEPS)].rename(columns=SWEEPS), 1)
    sweeps = table("sweeps to equal residual").drop(columns="for_each arranged").add_suffix(", sweeps")
    show(table("us to equal residual").add_suffix(", µs").join(sweeps), 0)


def draw(results: pd.DataFrame, path: str) -> None:
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 8})
    figure, grid = plt.subplots(2, 3, figsize=(11, 6), sharex=True, layout="constrained")
    all_times = ragged_times(results)
    for axes, (job, title) in zip(grid.flat, CHART.items(), strict=True):
        ours, yardstick, _ = RAGGED[job]
        times = all_times[job]
        both = pd.DataFrame(
            {"warpfit": times[ours], "best of CUB and PyTorch": times.filter(PEERS).min(axis=1)}
        )
        ratios = both.div(times[yardstick], axis="index")
        ratios.plot.bar(
            ax=axes, logy=True, width=0.85, color=["#d1495b", "#8fb8c9"], legend=False, title=title
        )
        labels = ["" if pd.isna(ratio) else f"{ratio:.2f}" for ratio in ratios["warpfit"]]
        axes.bar_label(axes.containers[0], labels, fontsize=6)
        axes.axhline(1, color="black", linewidth=0.5)
        axes.set(xlabel="", ylim=(0.1, max(20, 1.5 * ratios.max(axis=None))))
        axes.yaxis.set_major_formatter("{x:g}×")
    grid[0, 0].legend(frameon=False)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    results = pd.read_csv(sys.argv[1])
    if "measure" in results:
        show_conflicts(results)
    elif "image" in results.job.values:
        show_flat(results)
    elif "map" in results.way.values:
        show_by_hand(results)
    else:
        sizes = results.elements[results.lengths != FEW]
        for size in sorted(sizes.unique(), reverse=True):
            show_ragged(
                results[(results.elements == size) | (results.lengths == FEW) & (size == sizes.min())]
            )
        if len(sys.argv) == 3:
            draw(results[results.elements == sizes.max()], sys.argv[2])


if __name__ == "__main__":
    main()
