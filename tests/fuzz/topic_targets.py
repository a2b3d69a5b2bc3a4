from featmatrix.formats.columns import strings
from featmatrix.formats.priors import read_edges, read_keep_list, read_prior, read_spam
from featmatrix.formats.topics import read_topic_ids, read_topics

TOPICS = [
    b"7\triver otter\n12\towl\n",
    b"7.   river\n otter\n12.   owl\n",
    b"7:1:river otter\n12:2:owl\n",
    b".I 7\n.W\nriver otter\n.N\nnote\n.I 12\n.W\nowl\n",
    b"<top>\n<num> Number: 7\n<title> Topic: river\n<desc> Description:\notter &amp; owl\n</top>\n",
    b'<t><!-- c --><topic number="7"><query lang="en"><![CDATA[a]]></query><EN-desc>b</EN-desc></topic></t>',
    b'{"_id": 7, "text": "otter", "metadata": {"query": "a"}}\n[{"qid": 1, "title": ["a"]}]\n{"3": "c"}',
    b'Title;;\n"qid";"title";"description"\n7.0;"river\n""otter""";b\n;;\n',
]
WANTED = strings(["a", "007"])

TARGETS = {
    "topics": (read_topics, TOPICS, ".txt"),
    "topic_fields": (lambda path: read_topics(path, "title,desc", "position"), TOPICS, ".txt"),
    "topic_ids": (read_topic_ids, [b"qid\n7\n12\n", b"7, 12, EA1", *TOPICS], ".txt"),
    "prior": (lambda path: read_prior(path, WANTED), [b"a -1.5\n007 2\n", b"docno;value\na;1,5\n"], ".txt"),
    "spam": (lambda path: read_spam(path, WANTED), [b"70 a\n3 007\n"], ".txt"),
    "keep_list": (lambda path: read_keep_list(path, WANTED), [b"a\nb\n"], ".txt"),
    "edges": (read_edges, [b"a b\nb c\n", b"source,target\na,b\n"], ".txt"),
}
