"""Checks the layout of src/. scripts/lint runs this from the root of the repository.

Usage: layout.py OBJECT_FOLDER

OBJECT_FOLDER holds src/x/y.c.o for each src/x/y.c. A file depends on those that it includes, and on
those that define a symbol that it uses. Includes alone would miss a circle between files that
share one header. x.c and x.h count as one file.
"""
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

# A folder may depend only on itself and on the folders in rows below its own.
ROWS = """
    .
    switchover
    admin
    verify
    worker
    sync
    sync/schema sync/rows
    sync/job compare
    apply/txn
    apply/ddl
    apply/lines
    apply/rows
    apply/heap
    apply/state
    capture plugin serve remote
    publish
    protect
    store
    params project
    mapping
    rules wire
    secrets
    ddl crypto shmem
    util
"""
# A circle is allowed within one of these groups, which recurse as their grammars do.
RECURSIVE = [r"src/params/.*", r"src/ddl/(walk.*|policy)"]
MAX_C_FILES = 20

SRC = Path("src")
ROW = {SRC / name: row for row, line in enumerate(ROWS.splitlines()) for name in line.split()}

# For each file, without its suffix: the files that it depends on, and one reason for each.
Graph = dict[Path, dict[Path, str]]


def includes(files: list[Path]) -> Iterator[tuple[Path, Path, str]]:
    known = {file.resolve(): file for file in files}
    for file in files:
        for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', file.read_text(), re.MULTILINE):
            header = known.get((file.parent / name).resolve()) or known.get((SRC / name).resolve())
            if header:
                yield file, header, f"{file} includes {name}"


def symbol_uses(files: list[Path], objects: Path) -> Iterator[tuple[Path, Path, str]]:
    listing = subprocess.check_output(
        ["nm", "--extern-only", "--portability", "--print-file-name"]
        + [f"{file}.o" for file in files if file.suffix == ".c"], cwd=objects, text=True)
    symbols = [(Path(name.removesuffix(".o:")), symbol, kind)
               for name, symbol, kind, *_ in map(str.split, listing.splitlines())]
    home = {symbol: file for file, symbol, kind in symbols if kind != "U"}
    for file, symbol, kind in symbols:
        if kind == "U" and symbol in home:
            yield file, home[symbol], f"{file} uses {symbol} of {home[symbol]}"


def check_files(files: list[Path]) -> Iterator[str]:
    for folder in sorted({file.parent for file in files}):
        count = sum(file.parent == folder and file.suffix == ".c" for file in files)
        if folder not in ROW:
            yield f"{folder} has no row in scripts/lib/layout.py"
        if count > MAX_C_FILES:
            yield f"{folder} has {count} C files, and may have {MAX_C_FILES}"
    first: dict[str, Path] = {}
    for file in files:
        if first.setdefault(file.name, file) != file:
            yield f"{file} has the same name as {first[file.name]}"


def check_rows(graph: Graph) -> Iterator[str]:
    for file, needs in graph.items():
        for other, reason in needs.items():
            user, used = file.parent, other.parent
            if user != used and user in ROW and used in ROW and ROW[used] <= ROW[user]:
                yield f"{reason}, but {used} is not below {user}"


def shortest_path(graph: Graph, start: Path, goal: Path) -> list[Path]:
    """Returns the files from start to goal within their folder, or none if there is no way."""
    queue, seen = deque([[start]]), {start}
    while queue:
        path = queue.popleft()
        if path[-1] == goal:
            return path
        for other in graph.get(path[-1], {}):
            if other not in seen and other.parent == goal.parent:
                seen.add(other)
                queue.append(path + [other])
    return []


def check_circles(graph: Graph) -> Iterator[str]:
    """Shows a shortest circle for each file. One through several folders fails check_rows()."""
    circles = [shortest_path(graph, other, file) for file, needs in graph.items()
               for other in needs if other.parent == file.parent]
    shown: set[Path] = set()
    for circle in sorted(circles, key=len):
        allowed = any(all(re.fullmatch(group, str(file)) for file in circle) for group in RECURSIVE)
        if not allowed and not shown.issuperset(circle):
            shown.update(circle)
            steps = (graph[a][b] for a, b in zip(circle[-1:] + circle, circle))
            yield "circle: " + "\n\t".join(steps)


def main() -> int:
    files = sorted(SRC.rglob("*.[ch]"))
    graph: Graph = defaultdict(dict)
    for file, other, reason in [*symbol_uses(files, Path(sys.argv[1])), *includes(files)]:
        if file.with_suffix("") != other.with_suffix(""):
            graph[file.with_suffix("")].setdefault(other.with_suffix(""), reason)
    findings = [*check_files(files), *check_rows(graph), *check_circles(graph)]
    for finding in findings:
        print(finding)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
