"""Writes src/deixis/language/english_words.txt from SCOWL's lists, as Debian's wamerican and wbritish hold them.

python scripts/english_words.py /usr/share/dict/american-english /usr/share/dict/british-english
"""

import sys
from pathlib import Path

from deixis.encoders.owlvit.spec import LABELS
from deixis.language.grammar import word_set
from deixis.language.vocabulary import WORD_LIST, without_accents

SHORTEST_NAME = 4  # "El" and "Le" would pass for English
# Newer than the lists, or borrowed.
ADDED = word_set("""
    tv tvs suv usb wii xbox macbook airpods gopro ebike wetsuit hoody
    fleur lis eau toilette cul
    brulee pico gallo dulce leche chocolat lait carne foie gras pollo queso gyoza naan samosa bruschetta
""")


def main():
    listed = [word for path in sys.argv[1:] for word in Path(path).read_text(encoding="utf-8").split()]
    words = {without_accents(word.lower()) for word in listed if word.islower() or len(word) >= SHORTEST_NAME}
    words |= ADDED | {word for label in LABELS for word in label.split()}
    kept = sorted(word for word in words if word.isascii() and word.isalpha() and len(word) > 1)
    WORD_LIST.write_bytes("\n".join(kept).encode() + b"\n")


if __name__ == "__main__":
    main()
