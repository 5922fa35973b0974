"""Why an answer is what it is: one description of the trace, which the web page and the figure both show."""

from deixis.explaining.description import describe
from deixis.explaining.figure import draw_figure

__all__ = ["describe", "draw_figure"]
