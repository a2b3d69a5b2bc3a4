"""Usage: tantivy_index.py DOCUMENTS INDEX. Two threads, positions and stems."""

import sys
from pathlib import Path

import tantivy
from trec_files import documents


def write_index(records, folder, fields=("text",)):
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("docno", stored=True, tokenizer_name="raw")
    for field in fields:
        schema.add_text_field(field, tokenizer_name="en_stem", index_option="position")
    Path(folder).mkdir(parents=True)
    index = tantivy.Index(schema.build(), path=str(folder))
    writer = index.writer(heap_size=512_000_000, num_threads=2)
    for docno, *texts in records:
        writer.add_document(tantivy.Document(docno=docno, **dict(zip(fields, texts, strict=True))))
    writer.commit()
    writer.wait_merging_threads()
    return index


if __name__ == "__main__":
    write_index(documents(sys.argv[1]), sys.argv[2])
