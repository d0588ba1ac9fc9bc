"""The public knowledge bases that items point into. Their text is fetched, and never copied into this repository."""

import re
import subprocess
from pathlib import Path

# Each repository's commit, and a pattern for the paths of its English pages.
SOURCES = {
    "sourcegraph/handbook": ("5752928b213a3ddbc7cee4459524f404a5b96fb4", "content/(?!team/)"),
    "railwayapp/docs": ("c2a634f1b3891ac2947c2e875006d986748860a5", "content/docs/"),
    "apify/apify-docs": ("4416da61289180e10164f90abcf3d58d4be75494", "sources/"),
    "alphagov/pay-tech-docs": ("c492a7ae5f56572bda4999f76dab65cd44863739", "source/"),
    "cloud-gov/cg-site": ("536b459f25dc541450f8b02675b32584196a05fd", "_docs/"),
    "kubernetes/community": ("24e7d8f5409c1a0121394a613746e524f781e044", ""),
    "letsencrypt/website": ("b89871ef735cbb447f8d72c86146fcc8e62fc4ab", "content/en/docs/"),
}
MAX_PAGE_BYTES = 100_000


def checkout(folder: Path, name: str) -> Path:
    """The repository's files in `folder/owner/name`. They are fetched if that is missing."""
    place = folder / name
    if not place.exists():
        partial, url = place.with_suffix(".partial"), f"https://github.com/{name}"
        partial.mkdir(parents=True, exist_ok=True)
        for command in (["init"], ["fetch", "--depth=1", url, SOURCES[name][0]], ["checkout", "FETCH_HEAD"]):
            subprocess.run(["git", "-C", partial, *command], check=True)
        partial.rename(place)
    return place


def pages(folder: Path, name: str) -> dict[str, bytes]:
    place = checkout(folder, name)
    wanted = re.compile(SOURCES[name][1] + r".*\.(md|mdx|md\.erb)")
    files = {file.relative_to(place).as_posix(): file for file in sorted(place.rglob("*.md*")) if not file.is_symlink()}
    found = {path: file.read_bytes() for path, file in files.items() if wanted.fullmatch(path)}
    return {path: page for path, page in found.items() if 0 < len(page.strip()) <= MAX_PAGE_BYTES}
