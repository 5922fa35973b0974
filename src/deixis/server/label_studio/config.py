"""What a project's labelling config says of its photo and the regions to draw on it."""

from dataclasses import dataclass
from xml.etree import ElementTree

from deixis.answer import Answer
from deixis.errors import DeixisError
from deixis.language.plurals import plural_of
from deixis.language.words import split_words
from deixis.results import Match

_BOX_TAGS = ("rectanglelabels", "rectangle")
_MASK_TAGS = ("polygonlabels", "polygon", "brushlabels", "brush")


@dataclass(frozen=True)
class LabelConfig:
    image_name: str
    image_field: str
    """The key of a task's data that holds its photo."""
    control_name: str
    control_type: str
    labels: dict[str, str]
    """From the words of each label to the value that a result stores."""
    prompts: tuple[str, ...]
    """The names of the text areas in which phrases are typed."""

    @property
    def needs_masks(self) -> bool:
        return self.control_type in _MASK_TAGS

    def label_for(self, answer: Answer, match: Match) -> list[str]:
        """The label that names the thing, or the only one. Otherwise none: the person labelling chooses."""
        expression = answer.trace.expression
        subject = expression.subject
        noun = expression.noun(subject)
        names = [answer.text, expression.phrase(subject), noun, *noun.split()[-1:], match.label]
        names = [match.label, *match.label.split()[-1:]] if answer.is_list else names
        known = {plural_of(words): value for words, value in self.labels.items()} | self.labels
        named = [known[words] for words in map(_words, names) if words in known]
        return named[:1] or (list(self.labels.values()) if len(self.labels) == 1 else [])


def read_config(xml: str) -> LabelConfig:
    tags = _tags(xml)
    images = {tag.get("name"): tag.get("value", "") for tag in tags if tag.tag == "image"}
    controls = (tag for kinds in (_BOX_TAGS, _MASK_TAGS) for tag in tags if tag.tag in kinds)
    control = next((tag for tag in controls if tag.get("toname") in images), None)
    if control is None or not control.get("name") or not images[control.get("toname")].startswith("$"):
        raise DeixisError(
            "the labelling config has no <RectangleLabels>, <PolygonLabels> or <BrushLabels>, nor one of them without "
            'labels, on an <Image value="$...">; add them.'
        )
    image_name = control.get("toname", "")
    labels = {_words(tag.get("value", "")): tag.get("alias") or tag.get("value", "") for tag in control.iter("label")}
    areas = [tag for tag in tags if tag.tag == "textarea" and tag.get("perregion") != "true"]
    prompts = tuple(tag.get("name", "") for tag in areas if tag.get("toname") == image_name)
    return LabelConfig(image_name, images[image_name][1:], control.get("name", ""), control.tag, labels, prompts)


def _tags(xml: str) -> list[ElementTree.Element]:
    """With their names and attributes' names in lower case, as Label Studio reads them."""
    if "<!DOCTYPE" in xml:  # its entities could expand to any size
        raise DeixisError("the labelling config has a DOCTYPE; remove it.")
    try:
        tags = list(ElementTree.fromstring(xml).iter())
    except (ElementTree.ParseError, ValueError) as error:
        raise DeixisError(f"the labelling config is not XML ({error}); correct it.") from None
    for tag in tags:
        tag.tag, tag.attrib = tag.tag.lower(), {name.lower(): value for name, value in tag.attrib.items()}
    return tags


def _words(text: str) -> str:
    return " ".join(word for word in split_words(text) if word not in ("a", "an", "the", ",")) or text
