"""Collections: which files hold documents, and the text of each document's fields."""

# Importing a reader registers its formats, in the order in which they are tried on a file.
from featmatrix.formats.documents import web, sgml, smart, json_records, tabular, delimited  # noqa: F401, I001
