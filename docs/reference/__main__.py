from docs.reference import PAGES, refreshed

for path in PAGES:
    path.write_text(refreshed(path.read_text()))
