"""Splits documents into sentences with the product's own code, so that the models are trained on what they will see."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path

EXAMPLE = ["cargo", "run", "--quiet", "--release", "--package=factwarden-detect", "--example=inputs"]


@dataclass(frozen=True)
class Sentence:
    # Its bytes in the document.
    start: int
    end: int
    text: str
    # `Title > Heading | context | text`
    input: str
    skipped: bool

    def with_text(self, text: str) -> str:
        """The input of another sentence in the same place."""
        return self.input[: -len(self.text)] + text

    def as_indexed(self) -> str:
        """What the index embeds, as nearly as the input tells: the title, the nearest heading and the sentence."""
        front = self.input.removesuffix(self.text).split(" | ")[:-1]
        is_only_context = len(front) == 1 and front[0].endswith((".", "!", ":")) and " > " not in front[0]
        if not front or is_only_context:
            return self.text
        headings = front[0].split(" > ")
        return f"{', '.join(dict.fromkeys([headings[0], headings[-1]]))}: {self.text}"


def split(documents: list[dict], program: Path | None) -> list[list[Sentence]]:
    """`program` is the built example `inputs`. Without it, cargo builds one."""
    lines = "".join(json.dumps({"id": "page", "format": "markdown", **document}) + "\n" for document in documents)
    command = [str(program)] if program else EXAMPLE
    done = subprocess.run(command, input=lines, stdout=subprocess.PIPE, encoding="utf-8", check=True)
    return [[Sentence(**fields) for fields in json.loads(line)] for line in done.stdout.split("\n") if line]


def covering(sentences: list[Sentence], start: int, end: int) -> Sentence | None:
    """The sentence at these bytes. If there are several, they are joined."""
    found = [sentence for sentence in sentences if sentence.start < end and start < sentence.end]
    if not found:
        return None
    text = " ".join(sentence.text for sentence in found)
    if text.replace(" ", "") in found[-1].input.replace(" ", "").replace("|", ""):
        return Sentence(found[0].start, found[-1].end, found[-1].text, found[-1].input, False)
    return Sentence(found[0].start, found[-1].end, text, found[0].with_text(text), False)
