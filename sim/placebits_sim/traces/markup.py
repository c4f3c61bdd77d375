"""XML from anywhere, read a piece at a time and with entities refused."""

import codecs
import io
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from placebits_core.inputs.reading import read_values
from placebits_sim.traces.trace import TraceError

MAX_DEPTH = 100


def elements(path: Path, *tags: str) -> Iterator[Element]:
    """The elements with these tags, in any namespace, as each ends. Each is emptied afterwards."""
    file = io.BytesIO(read_values(path, b"<,").removeprefix(codecs.BOM_UTF8).lstrip())
    depth = 0
    try:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                depth += 1
                if depth > MAX_DEPTH:
                    raise TraceError(f"the XML is nested over {MAX_DEPTH} deep, as no trace is.")
                continue
            depth -= 1
            element.tag = element.tag.rpartition("}")[2]
            if element.tag in tags:
                yield element
                element.clear()
    except TraceError:
        raise
    except DefusedXmlException as error:
        raise TraceError("XML entities are not allowed. Remove the DOCTYPE.") from error
    except (ParseError, LookupError, ValueError) as error:  # the last two for unknown encodings
        raise TraceError(f"the XML is damaged or cut short ({error}). Export it again.") from error


def text_of(element: Element, child: str) -> str:
    return element.findtext(child, "").strip()
