import re
from html import unescape

from tests.serving.contents import publish


def link(page, label):
    return "/" + unescape(re.search(rf'href="([^"]+)" aria-label="{label}"', page)[1])


def test_a_radio_starts_from_a_search_and_turns_with_each_play_and_skip(db, client):
    def up_next(page):
        return re.findall(r'aria-label="Skip ([^"]+)"', page)

    publish(db)
    assert "radio?artists=ABBA" in client.get("/radio").text
    page = client.get(link(client.get("/radio?find=title 50").text, "Play Title 50")).text
    assert up_next(page)[:2] == ["Title 51", "Title 52"] and "<b>x</b>" not in page
    page = client.get(link(page, "Skip Title 51")).text
    assert up_next(page)[0] == "Title 52"
    page = client.get(link(page, "Play &lt;b&gt;x&lt;/b&gt;")).text
    assert "Because you just played &lt;b&gt;" in page and "Title 51" not in up_next(page)
