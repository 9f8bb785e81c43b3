"""Draw recall against tokens from the output of `recall.py`. Needs matplotlib.

python bench/recall.py SET... | python bench/plot.py docs/recall.svg
"""

import json
import sys

from matplotlib import rc_context
from matplotlib.figure import Figure

STYLES = {"quoth": ("Quoth", "#1f6f5c", "-"), "bm25": ("BM25", "#8a8a8a", "--")}


def main() -> None:
    results = [json.loads(line) for line in sys.stdin]
    sets = list(dict.fromkeys(result["set"] for result in results))
    figure = Figure(figsize=(2.3 * len(sets), 2.8), layout="constrained")
    panels = dict(zip(sets, figure.subplots(1, len(sets), sharey=True, squeeze=False)[0], strict=True))
    for result in results:
        name, colour, line = STYLES[result["system"]]
        budgets = [int(budget) for budget in result["recall"]]
        panel = panels[result["set"]]
        panel.plot(budgets, list(result["recall"].values()), line, color=colour, marker=".", label=name)
        panel.set(title=result["set"], xscale="log", ylim=(0, 1), xlabel="tokens read")
        panel.set_xticks(budgets[1::2], map(str, budgets[1::2]))
        panel.minorticks_off()
        panel.grid(color="#e6e6e6")
        panel.spines[["top", "right"]].set_visible(False)
    panels[sets[0]].set_ylabel("share of the evidence")
    panels[sets[0]].legend(frameon=False, loc="lower right")
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "quoth"}):
        figure.savefig(sys.argv[1], metadata={"Date": None})


if __name__ == "__main__":
    main()
