"""A topic as a file has it, and the names that its parts go by."""

from typing import NamedTuple

ID_NAMES = (
    *("qid", "queryid", "topicid", "id", "num", "number", "identifier", "docno", "questionid", "querynumber"),
    *("topicnumber", "queryno", "topicno", "no", "nr", "q", "topic"),
)
FIELD_NAMES = {
    "title": ("query", "title", "querytext", "topictext", "text", "content", "contents", "topic", "keywords"),
    "description": ("description", "desc", "question"),
    "narrative": ("narrative", "narr"),
    "summary": ("summary", "smry"),
    "concepts": ("concepts", "con", "conc"),
    "domain": ("domain", "dom"),
    "factors": ("factors", "fac"),
    "definitions": ("definitions", "def"),
    "subtopics": ("subtopics", "subtopic"),
}
"""Each field's spellings, as `folded` leaves them. Where a topic has several, the first counts."""

KNOWN_NAMES = {*ID_NAMES, *(name for names in FIELD_NAMES.values() for name in names)}


class Record(NamedTuple):
    id: str | None
    parts: dict[str, str]
    line: int | None = None

    @classmethod
    def of(cls, parts: dict[str, str], line: int | None) -> "Record":
        """From parts under their folded names, one of which is the id."""
        key = next((name for name in ID_NAMES if name in parts), "")
        return cls(parts.get(key), {name: text for name, text in parts.items() if name != key}, line)

    def field(self, name: str) -> str | None:
        """The text of a field under any of its spellings, or None if the topic has no such part."""
        found = None
        for spelling in FIELD_NAMES.get(name, (name,)):
            if spelling in self.parts:
                if self.parts[spelling].strip():
                    return self.parts[spelling]
                found = ""
        return found
