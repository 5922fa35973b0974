"""Plots as SVG. Leather is small enough for the core install, unlike matplotlib."""

from collections.abc import Mapping, Sequence
from xml.etree import ElementTree

import numpy as np
from leather import Chart, Dots, Line, Series

from deixis.evaluation.outcomes import Outcome
from deixis.evaluation.scores import expected_error, reliability

COLOURS = ("#0072b2", "#d55e00", "#767676")


def reliability_plot(outcomes: Sequence[Outcome]) -> str:
    """How often the chosen box is right, against its confidence. A dot grows with its bin's rows."""
    if not len(bins := reliability(outcomes)):
        return ""
    chart = Chart(f"expected calibration error {expected_error(bins):.3f}")
    radii = 2 + 8 * np.sqrt(bins[:, 2] / bins[:, 2].max())
    chart.add_line([(0, 0), (1, 1)], name="calibrated", stroke_color=COLOURS[2], width=1)
    chart.add_dots(bins.tolist(), name="measured", fill_color=COLOURS[0], radius=lambda dot: radii[dot.i])
    chart.add_x_axis([0, 0.5, 1], name="confidence")
    chart.add_y_axis([0, 0.5, 1], name="share right")
    return _svg(chart, 420, 420)


def f1_plot(curves: Mapping[str, Sequence[float | None]], pairs: Sequence[int]) -> str:
    """Figure 3 of Otani et al.: each method's F1 in equal bins of IoU, which hold so many `pairs`."""
    chart, centres = Chart(), [(index + 0.5) / len(pairs) for index in range(len(pairs))]
    curves = {name: scores for name, scores in curves.items() if set(scores) != {None}}
    if not curves:  # no paraphrase among the pairs; leather draws no axes without a series
        chart.add_line([(0, 0)])
    for (name, scores), colour in zip(curves.items(), COLOURS, strict=False):
        chart.add_series(Series(list(zip(centres, scores, strict=True)), name=name), _MarkedLine(colour))
    chart.add_x_scale(0, 1)
    chart.add_y_scale(0, 100)
    chart.add_x_axis(centres, lambda x, at, _: f"{x:g} ({pairs[at]:,})", "mean IoU with the true boxes (pairs)")
    chart.add_y_axis(range(0, 101, 20), name="F1")
    return _svg(chart, 720, 440) + "\n"


class _MarkedLine(Line):
    """Without dots, a bin between two empty ones would not show."""

    def to_svg(self, *arguments: object) -> ElementTree.Element:
        line = super().to_svg(*arguments)
        line.append(Dots(self._stroke_color).to_svg(*arguments))
        return line


def _svg(chart: Chart, width: int, height: int) -> str:
    svg = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", width=str(width), height=str(height))
    svg.append(chart.to_svg_group(width, height))
    return ElementTree.tostring(svg, "unicode")
