"""Reading a page of `alight report`."""

from html.parser import HTMLParser


class Page(HTMLParser):
    """Its text, its tags, and each table's rows by their columns."""

    def __init__(self, source):
        super().__init__()
        self.text, self.tags, self.links, self.rows, self._cell = "", [], [], [], None
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]
        attributes = dict(attributes)
        if attributes.get("scope") == "row":
            self.rows.append({})
            self._cell = "name"
        self._cell = attributes.get("data-column", self._cell)

    def handle_endtag(self, tag):
        self._cell = None

    def handle_data(self, data):
        self.text += data
        if self._cell:
            self.rows[-1][self._cell] = data
