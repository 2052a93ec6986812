"""A document's secrets go before it is cut, so that no piece of one is stored."""

from tests.support.api import key
from tests.support.documents import pdf, put, settled
from tests.support.server import agent_config, write_config
from tests.support.waiting import eventually

HEAD, TAIL = "Zq7Kx9Wv", "Jm4Rt2Yp"
SECRET = f"{HEAD}-{TAIL}"
LONG_LABEL = f"{'a' * 111} {SECRET}"
FILES = {
    "passage.txt": f"{'b' * 1192}{SECRET}\nAfter.",
    "heading.md": f"# {LONG_LABEL}\n\nText.",
    "front.md": f"---\ntitle: {LONG_LABEL}\n---\nText.",
    "title.html": f"<title>{LONG_LABEL}</title><p>{'c' * 1192}{HEAD}&shy;<b>-{TAIL}</b>",
    "pages.pdf": pdf(f"The key is {HEAD}", f"-{TAIL}, keep it."),
    "label.html": f"<meta charset={SECRET}>",
}


def pieces_in(server):
    rows = server.query("SELECT title, fault FROM knowledge_documents")
    rows += server.query("SELECT location, heading, text FROM knowledge_passages")
    return [text for row in rows for text in row if text and (HEAD in text or TAIL in text)]


async def test_no_piece_of_a_secret_is_kept_even_if_it_was_indexed_before_it_was_one(start, model, tmp_path):
    knowledge = {"collections": {"docs": {"folder": str(put(tmp_path / "docs", FILES))}}}
    server = await start(knowledge=knowledge)
    await settled(server.admin, "docs")
    assert len(pieces_in(server)) > len(FILES)

    await server.stop()
    keys = [key("uma", "user") | {"key": SECRET}]
    write_config(server.folder, agent_config(model, knowledge=knowledge, auth={"keys": keys}))
    await server.start()
    await eventually(lambda: not pieces_in(server))

    await settled(server.admin, "docs")
    pages = server.query("SELECT location, text FROM knowledge_passages WHERE location LIKE ?", "Page %")
    assert sorted(pages) == [("Page 1", "The key is [redacted]"), ("Page 2", ", keep it.")]
