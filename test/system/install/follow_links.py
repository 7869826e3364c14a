#!/usr/bin/python3
"""usage: follow_links.py DIRECTORY

Fails if a link of a Markdown page in the directory leads to no file in it, or to no heading of that file.
"""
import pathlib
import re
import sys


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def is_alive(page, link):
    path, _, anchor = link.partition("#")
    target = (page.parent / path).resolve() if path else page
    return target.is_relative_to(top) and target.exists() and (not anchor or anchor in anchors_of(target))


top = pathlib.Path(sys.argv[1]).resolve()
links = [(page, link) for page in top.rglob("*.md") for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text())]
dead = [f"{page.relative_to(top)}: {link}" for page, link in links if not is_alive(page, link)]
assert len(links) > 20, f"{top} holds no manual"
assert not dead, "\n".join(["these links are dead:", *dead])
