"""The debs that the reference site installs."""

from support import BUILD, REPOSITORY, need, output_of, run

RELEASE = "623f80e"  # 0.1.0


def current_packages():
    debs = sorted(BUILD.glob("packages/*.portable_*.deb"))
    need(debs, "the packages of `make portable`")
    return debs


def released_install_page():
    return output_of("git", "show", f"{RELEASE}:docs/install.md", cwd=REPOSITORY)


def released_packages():
    """Built once from the repository's history, as that release's manual says."""
    source = BUILD / "site" / RELEASE
    debs = source / "build/packages"
    if not list(debs.glob("*.deb")):
        need(run("git", "cat-file", "-e", RELEASE, cwd=REPOSITORY).returncode == 0, f"commit {RELEASE} in git")
        source.mkdir(parents=True, exist_ok=True)
        output_of("git", "archive", f"--output={source}.tar", RELEASE, cwd=REPOSITORY)
        output_of("tar", "-xf", f"{source}.tar", "-C", source)
        make = "env", "-u", "MAKEFLAGS", "make", "packages", "FORMATS=DEB", "BUILD=build"
        output_of(*make, cwd=source, timeout=3 * 3600)
    return sorted(debs.glob("*.deb"))
