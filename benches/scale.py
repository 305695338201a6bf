"""The peer of the compare page. For each line on stdin, tabulates the CSV file that it names and prints the seconds."""

import sys
import time

import pandas


def tabulate(path: str) -> str:
    loops = pandas.read_csv(path)
    sums = loops.groupby(["file", "line", "run"])[["wall_time_s", "coverage_pct"]].sum()
    return str(sums.unstack("run").to_html())


for line in sys.stdin:
    start = time.perf_counter()
    tabulate(line.strip())
    print(time.perf_counter() - start, flush=True)
