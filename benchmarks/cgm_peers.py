"""Prints a peer's CPU seconds for twelve glucose metrics of each person. `benchmarks.cgm` runs it."""

import sys
import time
import warnings
from functools import partial

import pandas as pd


def py_agata(table):
    from py_agata import glycemic_transformation as scores
    from py_agata import risk, time_in_ranges
    from py_agata import variability as spread

    metrics = [spread.mean_glucose, spread.std_glucose, spread.cv_glucose, spread.range_glucose]
    metrics += [spread.mage_index, spread.j_index, partial(scores.mr_index, r=104), scores.grade_score]
    metrics += [time_in_ranges.time_in_target, risk.lbgi, risk.hbgi, risk.adrr]
    people = table.rename(columns={"time": "t", "gl": "glucose"}).groupby("id")
    return metrics, [rows[["t", "glucose"]].reset_index(drop=True) for _, rows in people]


def iglu_python(table):
    import iglu_python as iglu

    metrics = [iglu.mean_glu, iglu.sd_glu, iglu.cv_glu, iglu.range_glu, iglu.mage, iglu.j_index]
    metrics += [
        partial(iglu.m_value, r=104.4),
        iglu.grade,
        iglu.in_range_percent,
        iglu.lbgi,
        iglu.hbgi,
        iglu.adrr,
    ]
    return metrics, [rows.reset_index(drop=True) for _, rows in table.groupby("id")]


def main(peer, file):
    warnings.simplefilter("ignore")
    table = pd.read_csv(file, parse_dates=["time"]).astype({"time": "datetime64[ns]"})
    metrics, people = {"py_agata": py_agata, "iglu_python": iglu_python}[peer](table)
    for timed in (people[:1], people):  # the first round warms up
        began = time.process_time()
        for rows in timed:
            for metric in metrics:
                metric(rows)
    print(time.process_time() - began)


if __name__ == "__main__":
    main(*sys.argv[1:])
