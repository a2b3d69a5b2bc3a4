"""The two web pages: the report, and the page for judging. Each is one file that loads nothing."""
