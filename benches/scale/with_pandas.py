"""The peer of the compare page. Each line on stdin names a CSV file and columns; it prints the seconds to tabulate them."""

import sys
import time

import pandas


def tabulate(path: str, columns: list[str]) -> str:
    loops = pandas.read_csv(path)
    sums = loops.groupby(["file", "line", "run"])[columns].sum()
    return str(sums.unstack("run").to_html())


for line in sys.stdin:
    path, columns = line.strip().split("\t")
    start = time.perf_counter()
    tabulate(path, columns.split(","))
    print(time.perf_counter() - start, flush=True)
