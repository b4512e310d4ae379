from tools.reference.pages import DOCS, current

for name, text in current().items():
    (DOCS / name).write_text(text, encoding="utf-8", newline="\n")
