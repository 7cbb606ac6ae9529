"""Adds the README and the examples to the MkDocs site, and keeps private fields out of its reference.

Pages link to files by their paths in the repository, so that the links work there. On the site the paths differ.
"""

import posixpath
import re
from pathlib import Path

from griffe import Class, Expr, Extension
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

ROOT = Path(__file__).parents[1]
EXAMPLES = [*ROOT.glob("examples/*/*.py"), *ROOT.glob("examples/*/*.toml")]
RELATIVE_LINK = re.compile(r"(?<=\]\()(?!\w+:|#)[^)#\s]+(?=[#)])")


class PublicAttributes(Extension):
    """Leaves out the fields that are marked `metadata={"public": False}`, and the code that computes a value."""

    def on_class_members(self, *, cls: Class, **_: object) -> None:
        for name, member in list(cls.members.items()):
            if not member.is_attribute:
                continue
            if "'public': False" in str(member.value):
                cls.del_member(name)
            elif isinstance(member.value, Expr):
                member.value = None


def on_files(files: Files, config: MkDocsConfig) -> None:
    files.append(File.generated(config, "index.md", content=(ROOT / "README.md").read_text("utf-8")))
    for example in EXAMPLES:
        path = example.relative_to(ROOT).as_posix()
        listing = f"# {path}\n\n````{example.suffix[1:]}\n{example.read_text('utf-8')}````\n"
        files.append(File.generated(config, site_path(path), content=listing))


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    if page.file.src_uri.startswith("examples/"):
        return markdown
    site_folder = posixpath.dirname(page.file.src_uri)
    repository_folder = "" if page.file.src_uri == "index.md" else posixpath.join("docs", site_folder)

    def site_link(link: re.Match[str]) -> str:
        target = posixpath.normpath(posixpath.join(repository_folder, link[0]))
        return posixpath.relpath(site_path(target), site_folder or ".")

    return RELATIVE_LINK.sub(site_link, markdown)


def site_path(repository_path: str) -> str:
    if repository_path == "README.md":
        return "index.md"
    if repository_path.startswith("examples/"):
        return f"{repository_path}.md"
    return repository_path.removeprefix("docs/")
