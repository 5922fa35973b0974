"""Why an answer is what it is: one description of the trace, which the web page and the figure both show."""

from deixis.explaining.description import describe

__all__ = ["describe"]
