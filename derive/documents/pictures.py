"""The drawn figures of a document."""

import base64
import re
from dataclasses import dataclass, field

from markupsafe import Markup

from derive.documents.dialects import Text
from derive.documents.figures.figure import Figure
from derive.documents.prose import Prose
from derive.documents.wording import Wording


@dataclass(frozen=True)
class Picture:
    source: Markup  # How the document refers to it. It holds no character that any format must escape.
    caption: Prose
    description: str  # The caption as plain text.


@dataclass(frozen=True)
class Album:
    format: str
    prefix: str = ""  # Of each file's name.
    scheme: str = ""  # Before the name, in the document.
    embedded: bool = False
    images: dict[str, bytes] = field(default_factory=dict)  # By the name of the file.

    def add(self, figure: Figure, wording: Wording, folder: str = "") -> Picture:
        from derive.documents.figures.draw import draw

        name = folder + re.sub(r"[^A-Za-z0-9-]+", "-", self.prefix + figure.name).strip("-") + f".{self.format}"
        self.images[name] = image = draw(figure, self.format, wording)
        inline = f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"
        return Picture(
            Markup(inline if self.embedded else self.scheme + name),
            figure.caption,
            Text(wording.style).put(figure.caption),
        )
