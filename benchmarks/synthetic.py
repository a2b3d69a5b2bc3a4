"""A made-up news collection of AP89's size and shape: Zipfian words, bursty subjects, TREC markup."""

import numpy as np
from timing import WORK

DOCUMENTS, FILES, VOCABULARY, TOPICS, JUDGED = 84_678, 364, 200_000, 25, 300
SUBJECTS, SUBJECT_WORDS = 1_000, 60
FUNCTION_WORDS = (
    "the of to and a in that for was on is he it with by at as from be have were has but his an not they "
    "who had will are their this been after would which about its more or when up she there than out we"
)
ONSETS = "b c d f g h j k l m n p r s t v w br ch cl cr dr fl gr pl pr sh sp st th tr"
RIMES = "a e i o u an en in on ar er or al el it ot um ea ou"
ENDINGS = ["", "", "", "", "", "s", "s", "ed", "ing", "ly", "tion"]


def vocabulary(random):
    syllables = [onset + rime for onset in ONSETS.split() for rime in RIMES.split()]
    words = dict.fromkeys(FUNCTION_WORDS.split())
    while len(words) < VOCABULARY:
        length = 1 if len(words) < 700 else 2 if random.random() < 0.75 or len(words) < 20_000 else 3
        stem = "".join(syllables[i] for i in random.integers(len(syllables), size=length))
        words[stem + ENDINGS[random.integers(len(ENDINGS))]] = None
    return np.array(list(words), object)


class Newsroom:
    def __init__(self, seed=0):
        self.random = np.random.default_rng(seed)
        self.words = vocabulary(self.random)
        ranks = np.arange(1, VOCABULARY + 1)
        weights = 1 / (ranks + 0.6) / (1 + ranks / 9_000)
        self.urn = np.repeat(np.arange(VOCABULARY), np.ceil(weights / weights.sum() * 2e7).astype(int))
        self.subjects = np.exp(self.random.uniform(np.log(100), np.log(40_000), (SUBJECTS, SUBJECT_WORDS)))
        self.subjects = self.subjects.astype(int)

    def write(self, subject, length, focus=0.12):
        ids = self.urn[self.random.integers(len(self.urn), size=length)]
        on_subject = np.flatnonzero(self.random.random(length) < focus)
        ids[on_subject] = self.subjects[subject, (self.random.random(len(on_subject)) ** 2 * 60).astype(int)]
        return self.words[ids].tolist()

    def story(self, docno, subject):
        words = self.write(subject, int(self.random.gamma(3, 167)) + 5, self.random.uniform(0, 0.2))
        lines = (" ".join(words[i : i + 11]) for i in range(0, len(words), 11))
        text = "\n".join(
            f"{line}," if i % 2 == 0 else f"{line}.".capitalize() for i, line in enumerate(lines)
        )
        head = " ".join(self.write(subject, 7, 0.3)).title()
        return (
            f"<DOC>\n<DOCNO> {docno} </DOCNO>\n<FILEID>AP-NR-{docno[2:]}EST</FILEID>\n"
            f"<HEAD>{head}</HEAD>\n<TEXT>\n{text}\n</TEXT>\n</DOC>\n"
        )

    def topic(self, subject):
        return " ".join(self.write(subject, 20, 0.25))


def news(scale=1):
    """The folder that holds `docs/`, `topics.txt`, `topics.1000.txt` and `qrels.txt`; made on first use."""
    folder = WORK / f"news-{scale}"
    if (folder / "qrels.txt").exists():
        return folder
    (folder / "docs").mkdir(parents=True, exist_ok=True)
    room = Newsroom()
    subjects = room.random.integers(SUBJECTS, size=DOCUMENTS * scale)
    docnos = []
    for number, share in enumerate(np.array_split(subjects, FILES * scale)):
        day = str(np.datetime64("1989-01-01") + number).replace("-", "")[2:]
        names = [f"AP{day}-{i + 1:04}" for i in range(len(share))]
        (folder / "docs" / f"ap{day}").write_text("".join(map(room.story, names, share)))
        docnos += names
    topics = [f"{subject + 1}.   {room.topic(subject)}\n" for subject in range(SUBJECTS)]
    (folder / "topics.txt").write_text("".join(topics[:TOPICS]))
    (folder / "topics.1000.txt").write_text("".join(topics))
    lines = []
    for subject in range(TOPICS):
        relevant = np.flatnonzero(subjects == subject)[:60]
        others = room.random.choice(
            np.flatnonzero(subjects != subject), JUDGED - len(relevant), replace=False
        )
        lines += [
            f"{subject + 1} 0 {docnos[i]} {int(subjects[i] == subject)}\n" for i in [*relevant, *others]
        ]
    (folder / "qrels.txt").write_text("".join(lines))
    return folder
