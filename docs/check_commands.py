"""Runs the manual's sh and cmake blocks as written: `python3 docs/check_commands.py BUILD_FOLDER`.

They run in a copy of the repository with a home folder of its own, the README's first. To save time, the library and
the examples are not compiled again where BUILD_FOLDER has their objects.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# These take many minutes or change the system, so they need only exist.
NOT_RUN = re.compile(r"^(?:sudo +)?(tests/(?:\w+/)?run|benchmarks/run|\.ci/run|apt-get)\b.*$", re.M)

# CMake puts this before each compiler's command.
LAUNCHER = r"""#!/usr/bin/env bash
if [[ $* =~ -o\ (CMakeFiles/(lowdim_compiled|example_[a-z0-9_]+)\.dir)(/[^ ]*) ]]; then
  made=$(find "$OBJECTS" -path "*/${BASH_REMATCH[1]}/*.o" -print -quit)
  if [[ -n $made ]]; then exec cp "$made" "${BASH_REMATCH[1]}${BASH_REMATCH[3]}"; fi
fi
exec "$@"
"""


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


def run(script: str, folder: Path) -> None:
    print(script, flush=True)
    # A failure before && would not stop bash.
    lines = [
        f"{{ {line}\n}} || exit" if "&&" in line else line for line in script.replace("\\\n", " ").splitlines() if line
    ]
    subprocess.run(["bash", "-e", "-o", "pipefail", "-c", "\n".join(lines)], cwd=folder, check=True)


def copy_repository(copy: Path) -> None:
    for name in subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True).splitlines():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, copy / name)
    run("git init -q -b main && git add . && git -c user.name=a -c user.email=a@localhost commit -q -m copy", copy)
    (copy / ".build").mkdir()
    for shared in ("data", "env"):
        (copy / ".build" / shared).symlink_to(ROOT / ".build" / shared)


def run_cmake(block: str, project: Path, copy: Path) -> None:
    """Builds the README's program with the block. One that is no whole project gets the rest around it."""
    if "project(" not in block:
        block = f"cmake_minimum_required(VERSION 3.21)\nproject(app CXX)\n{block}"
    if "add_executable(" not in block:
        block += "add_executable(app first.cpp)\ntarget_link_libraries(app PRIVATE lowdim::compiled)\n"
    project.mkdir()
    (project / "CMakeLists.txt").write_text(block, encoding="utf-8")
    (project / "lowdim").symlink_to(copy)
    shutil.copy(copy / "first.cpp", project)
    print(block)
    url = f'-DLOWDIM_URL="{copy.as_uri()}"' if "LOWDIM_URL" in block else ""
    run(f'cmake -S . -B build -DCMAKE_PREFIX_PATH="$HOME/.local" {url}', project)
    run("cmake --build build && build/app", project)


def main(work: Path) -> None:
    copy = work / "lowdim"
    launcher = work / "launcher"
    launcher.write_text(LAUNCHER)
    launcher.chmod(0o755)
    os.environ.update(
        HOME=str(work), OBJECTS=str(Path(sys.argv[1]).resolve()), CMAKE_CXX_COMPILER_LAUNCHER=str(launcher)
    )
    copy_repository(copy)
    (copy / "first.cpp").write_text(blocks(ROOT / "README.md", "cpp")[0], encoding="utf-8")
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    for page in pages:
        for block in blocks(page, "sh"):
            run(NOT_RUN.sub(r"command -v \1", block), copy)
    for page in pages:
        for number, block in enumerate(blocks(page, "cmake")):
            run_cmake(block, work / f"{page.stem}_{number}", copy)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
