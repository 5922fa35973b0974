"""Turns a description into a small graph: words, then noun chunks, then the relations between them."""

from deixis.language.expression import Chunk, Expression, SubExpression
from deixis.language.identification import NotEnglishError
from deixis.language.lists import alternatives
from deixis.language.parser import parse, parse_each

__all__ = ["Chunk", "Expression", "NotEnglishError", "SubExpression", "alternatives", "parse", "parse_each"]
