"""licences.py BUILD DIR: fills DIR with the licence of all that a portable build has taken from other projects."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any, Dict, List, Set

INTRODUCTION = """\
Crossjack's programs contain or come with the libraries below, and each folder here has the licence of one.
munge/ has the texts of the GPL and the LGPL, to which others refer. SQLite is in the public domain.

The libraries are conda-forge's builds, but for cpp-jwt, protozero and uPlot. Those under the LGPL are separate files
in lib/crossjack, where you may replace them. Only their file names, search paths and symbol tables were changed.

"""


def files_used(build: Path) -> Set[Path]:
    """The headers that were read, and the libraries that were linked or bundled."""
    libraries = build / "libraries"
    text = subprocess.check_output(["ninja", "-C", str(build), "-t", "deps"], universal_newlines=True)
    text += (build / "build.ninja").read_text()
    used = {libraries / name for name in re.findall(r"\blibraries/(\S+)", text)}
    return used | {libraries / "lib" / path.name.replace("-crossjack", "") for path in build.glob("lib/crossjack/*")}


def source_of(info: Path) -> str:
    """The address from which the package's recipe took its source, or else the project's home page."""
    recipes = "".join(path.read_text() for path in sorted(info.glob("recipe/*.yaml")))
    address = re.search(r"url:\s*(?:- )?(\w+://[^\s{]+)$", recipes, re.MULTILINE)
    return address.group(1) if address else str(json.loads((info / "about.json").read_text()).get("home", ""))


def copy_licences(files: List[Path], folder: Path) -> None:
    folder.mkdir()
    for file in files:
        shutil.copyfile(file, folder / file.name)


def add_package(package: Dict[str, Any], libraries: Path, place: Path) -> str:
    info = Path(package["extracted_package_dir"], "info")
    if not info.is_dir():
        sys.exit(f"licences.py: {package['name']} has left micromamba's cache; remove {libraries}, and build again")
    files = [path for path in info.glob("licenses/**/*") if path.is_file()]
    files += [libraries / name for name in package["files"] if name.startswith("share/licenses/")]
    if files:
        copy_licences(files, place / package["name"])
    elif package["name"] != "libsqlite":
        sys.exit(f"licences.py: {package['name']} comes with no licence")
    return f"{package['name']} {package['version']} ({package['license']})\n    {source_of(info)}\n"


def main(build: Path, place: Path) -> None:
    shutil.rmtree(place, ignore_errors=True)
    place.mkdir(parents=True)
    libraries, used, index = build / "libraries", files_used(build), INTRODUCTION
    for record in sorted(libraries.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if any(libraries / name in used for name in package["files"]):
            index += add_package(package, libraries, place)

    share = Path("/usr/share")
    # MUNGE's library is under the LGPL, but its package has only the GPL.
    lesser = [*share.glob("common-licenses/LGPL-3"), *share.glob("licenses/libgcc/COPYING3.LIB")]
    if not lesser:
        sys.exit("licences.py: the text of the LGPL is not in /usr/share; install base-files or libgcc")
    shutil.copyfile(lesser[0], place / "munge/COPYING.LESSER")
    for name in ("cpp-jwt", "protozero"):
        files = [*share.glob(f"doc/lib{name}-dev/copyright"), *share.glob(f"licenses/{name}*/*")]
        if not files:
            sys.exit(f"licences.py: {name}'s licence is not in /usr/share; install its package")
        copy_licences(files, place / name)
    copy_licences([build / "web/node_modules/uplot/LICENSE"], place / "uplot")
    index += "cpp-jwt (MIT)\n    https://github.com/arun11299/cpp-jwt\n"
    index += "protozero (BSD-2-Clause)\n    https://github.com/mapbox/protozero\n"
    index += "uplot (MIT)\n    https://github.com/leeoniya/uPlot\n"
    (place / "README").write_text(index)


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
