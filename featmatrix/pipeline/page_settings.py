"""The settings by which `report` and `judge` read a collection and topics."""

from collections.abc import Sequence
from typing import Annotated, Literal

from featmatrix.pipeline.settings import Flag, IndexSettings, TopicSettings, flags_of

_OF_TOPICS: dict[str, Flag] = flags_of(TopicSettings)


class PageSettings(IndexSettings, total=False):
    topic_field: Annotated[str | Sequence[str] | None, _OF_TOPICS["topic_field"]]
    topic_ids: Annotated[Literal["file", "position"] | None, _OF_TOPICS["topic_ids"]]
