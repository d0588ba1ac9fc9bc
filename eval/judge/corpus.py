"""Reads the items, the mined pairs and the real pages, as the sentences that the models are given."""

import json
import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from judge import sources
from judge.sentences import Sentence, covering, split

FOLDER = Path(__file__).parent
HELD_OUT_SOURCES = ("alphagov/pay-tech-docs", "cloud-gov/cg-site")
ROLES = ("lie", "truth", "neighbour")


def is_held_out(kb: str) -> bool:
    """Two real knowledge bases, and one in twenty of the invented ones, are never trained on."""
    return kb in HELD_OUT_SOURCES if kb in sources.SOURCES else zlib.crc32(kb.encode()) % 20 == 0


@dataclass(frozen=True)
class Item:
    file: str
    line: int
    # The stage of training that it was written for.
    round: int
    kb: str
    language: str
    evidence: Sentence
    # The conflicting words of the evidence, which may be unknown, and those of the lie.
    right: str
    wrong: str
    lie: Sentence
    truth: Sentence
    # None if the models would not be shown the sentence that makes it honest.
    neighbour: Sentence | None
    # The honest sentence before the lie, if there is one.
    before: Sentence | None

    def is_used(self, is_multilingual: bool, english_lines: int | None) -> bool:
        """Whether a recipe with these settings uses the item."""
        if self.language != "en":
            return is_multilingual
        return english_lines is None or self.line < english_lines


@dataclass(frozen=True)
class Mined:
    """A real sentence and a claim, in which a judge suspected a conflict, and what they turned out to be."""

    kb: str
    evidence: Sentence
    claim: Sentence
    label: str
    # The round of items that it was mined beside. The first mining has none.
    round: int | None


@dataclass(frozen=True)
class Hits:
    """What a search for an item's lie found besides its evidence, sorted by a reader."""

    same_fact: list[Sentence]
    other_fact: list[Sentence]


@dataclass(frozen=True)
class Corpus:
    items: list[Item]
    mined: list[Mined]
    # By the item's file and line. Only the items about real pages that are trained on have any.
    hits: dict[tuple[str, int], Hits]
    # For each real knowledge base, the sentences of each page.
    pages: dict[str, dict[str, list[Sentence]]]


def json_lines(file: Path) -> list[dict]:
    return [json.loads(line) for line in file.read_text("utf-8").split("\n") if line]


def document(heading: str, before: str, sentence: str) -> dict:
    """A page that ends with the sentence."""
    title, *sections = heading.split(" > ")
    text = "".join(f"{'#' * level} {section}\n\n" for level, section in enumerate(sections, 2))
    is_row = re.match(r"[^:;]+: [^;]+; [^:;]+: ", sentence)
    separator = "\n\n- " if before.endswith(":") else "\n\n" if is_row else " "
    return {"title": title or None, "text": text + (before + separator if before else "") + sentence}


def written(row: dict) -> dict[str, dict]:
    """The documents that an item's own text makes."""
    documents = {}
    for role in ROLES:
        title, before = (row.get(f"{role}_{field}", row.get(field, "")) for field in ("title", "before"))
        documents[role] = document(title, before, row[role])
    if row.get("before"):
        documents["before"] = document(row.get("title", ""), "", row["before"])
    if "evidence" in row:
        documents["evidence"] = document(row["heading"], row.get("context", ""), row["evidence"])
    return documents


def read(folder: Path, program: Path | None) -> Corpus:
    texts = {kb: sources.pages(folder, kb) for kb in sources.SOURCES}
    pages = {}
    for kb, files in texts.items():
        documents = [{"text": page.decode(errors="replace")} for page in files.values()]
        pages[kb] = dict(zip(files, split(documents, program), strict=True))
    items = [item for file in sorted(FOLDER.glob("items/*.jsonl")) for item in read_items(file, texts, pages, program)]
    return Corpus(items, read_mined(items, pages), read_hits(pages), pages)


def read_hits(pages: dict) -> dict[tuple[str, int], Hits]:
    def sentences(row: dict, label: str) -> list[Sentence]:
        found = (covering(pages[row["kb"]][path], start, end) for path, start, end in row.get(label, []))
        return [sentence for sentence in found if sentence]

    rows = json_lines(FOLDER / "hits.jsonl")
    return {(row["item"], row["line"]): Hits(sentences(row, "same"), sentences(row, "other")) for row in rows}


def read_mined(items: list[Item], pages: dict) -> list[Mined]:
    by_line = {(item.file, item.line): item for item in items}

    def sentence(kb: str, place: dict) -> Sentence | None:
        if "item" in place:
            return getattr(by_line.get((place["item"], place["line"])), place["role"], None)
        return covering(pages[kb][place["path"]], *place["at"])

    mined = []
    for row in json_lines(FOLDER / "mined.jsonl"):
        evidence, claim = sentence(row["kb"], row["evidence"]), sentence(row["kb"], row["claim"])
        if evidence and claim:
            mined.append(Mined(row["kb"], evidence, claim, row["label"], row.get("round")))
    return mined


def read_items(file: Path, texts: dict, pages: dict, program: Path | None) -> list[Item]:
    rows, items = json_lines(file), []
    documents = [written(row) for row in rows]
    splits = iter(split([one for its in documents for one in its.values()], program))
    for line, (row, its) in enumerate(zip(rows, documents, strict=True)):
        found = {}
        for role, one in its.items():
            end = len(one["text"].encode())
            found[role] = covering(next(splits), end - len(row[role].encode()), end)
        right = row.get("right", "")
        if "path" in row:
            page = pages[row["kb"]].get(row["path"], [])
            found["evidence"] = covering(page, *row.get("right_at", row["evidence_at"]))
            if page and "right_at" in row:
                right = texts[row["kb"]][row["path"]][slice(*row["right_at"])].decode()
        evidence, lie, truth, neighbour = (found[role] for role in ("evidence", *ROLES))
        if neighbour and row.get("neighbour_before", "")[:20] not in neighbour.input and "neighbour_title" not in row:
            neighbour = None
        if evidence and lie and truth:
            item = Item(
                file=file.stem,
                line=line,
                round=row["round"],
                kb=row["kb"],
                language=row.get("language", "en"),
                evidence=evidence,
                right=right,
                wrong=row["wrong"],
                lie=lie,
                truth=truth,
                neighbour=neighbour,
                before=found.get("before"),
            )
            items.append(item)
    return items
