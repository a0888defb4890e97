#!/usr/bin/env python3
"""Checks how the top-level modules of each crate use each other. Run it from the project's root.

No modules may use each other in a circle. In a crate named with --independent, none may use another at all.

It reads the source as text. It follows `crate::` and `super::` paths, and the names that a crate's root re-exports.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# Each top-level module of a crate, and the others that it uses.
Graph = dict[str, set[str]]

ROOT_FILES = ("lib.rs", "main.rs")

COMMENT_OR_LITERAL = re.compile(
    r"""
      //[^\n]*                                        # a line comment
    | /\*.*?\*/                                       # a block comment
    | \b[bc]?r(?P<hashes>\#*)".*?"(?P=hashes)         # a raw string
    | "(?:\\.|[^"\\])*"                               # a string
    | '(?:\\.|[^'\\])'                                # a character
    """,
    re.VERBOSE | re.DOTALL,
)
INLINE_MODULE = re.compile(r"(?P<test>#\[cfg\(test\)\]\s*)?(?:pub(?:\([^)]*\))?\s+)?\bmod\s+\w+\s*\{")
TEST_MODULE_FILE = re.compile(r"#\[cfg\(test\)\]\s*(?:pub(?:\([^)]*\))?\s+)?mod\s+(\w+)\s*;")
PATH_START = re.compile(r"\bcrate::|(?:\bsuper::)+")
ROOT_IMPORT = re.compile(r"\buse\s+(?:crate::|self::)?(\w+)::([^;]+);")


@dataclass
class InlineModule:
    """A `mod name { ... }` within a file."""

    span: range
    is_test: bool


def code_of(file: Path) -> str:
    """A file's text without its comments and literals, which may hold anything."""
    return COMMENT_OR_LITERAL.sub(" ", file.read_text(encoding="utf-8"))


def closing_brace(code: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(code)):
        if code[position] == "{":
            depth += 1
        elif code[position] == "}":
            depth -= 1
        if depth == 0:
            return position
    raise ValueError(f"a brace is never closed: {code[opening : opening + 80]}")


def inline_modules(code: str) -> list[InlineModule]:
    modules = []
    for match in INLINE_MODULE.finditer(code):
        opening = match.end() - 1
        span = range(opening, closing_brace(code, opening))
        modules.append(InlineModule(span, is_test=match["test"] is not None))
    return modules


def first_names(code: str, start: int) -> list[str]:
    """The first name of each path that begins at `start`: `a` in `a::b`, and `a` and `c` in `{a::{b, d}, c}`."""
    if code[start] != "{":
        return re.findall(r"^\w+", code[start:])
    paths = code[start + 1 : closing_brace(code, start)]
    while "{" in paths:
        paths = re.sub(r"\{[^{}]*\}", "", paths)
    return re.findall(r"(?:^|,)\s*(\w+)", paths)


def names_from_root(code: str, depth: int) -> set[str]:
    """What a file that is `depth` modules below its crate's root takes from that root, outside its tests."""
    inline = inline_modules(code)
    names: set[str] = set()
    for match in PATH_START.finditer(code):
        enclosing = [module for module in inline if match.start() in module.span]
        if any(module.is_test for module in enclosing):
            continue
        if match[0] == "crate::" or match[0].count("super::") == depth + len(enclosing):
            names.update(first_names(code, match.end()))
    return names


def module_path(source: Path, file: Path) -> tuple[str, ...]:
    """`("a", "b")` for `a/b.rs` or `a/b/mod.rs`, and nothing for a crate's root."""
    if file.parent == source and file.name in ROOT_FILES:
        return ()
    if file.name == "mod.rs":
        return file.parent.relative_to(source).parts
    return file.with_suffix("").relative_to(source).parts


def read_modules(source: Path) -> dict[tuple[str, ...], str]:
    """The code of each module by its path, without the modules that only tests compile."""
    modules: dict[tuple[str, ...], str] = {}
    for file in sorted(source.rglob("*.rs")):
        path = module_path(source, file)
        # A crate with a library and a binary has two roots.
        modules[path] = modules.get(path, "") + code_of(file)

    tests = [(*path, name) for path, code in modules.items() for name in TEST_MODULE_FILE.findall(code)]
    for test in tests:
        modules = {path: code for path, code in modules.items() if path[: len(test)] != test}
    return modules


def graph_of(crate: Path) -> Graph:
    modules = read_modules(crate / "src")
    root = modules.pop(())
    graph: Graph = {path[0]: set() for path in modules}

    # The top-level module that each name in the crate's root comes from.
    homes: dict[str, str] = {}
    for module, imported in ROOT_IMPORT.findall(root):
        if module in graph:
            homes.update(dict.fromkeys(re.findall(r"\w+", imported), module))
    homes.update({module: module for module in graph})

    for path, code in modules.items():
        user = path[0]
        for name in names_from_root(code, depth=len(path)):
            if name in homes and homes[name] != user:
                graph[user].add(homes[name])
    return graph


def reachable(graph: Graph, start: str) -> set[str]:
    seen: set[str] = set()
    waiting = list(graph[start])
    while waiting:
        module = waiting.pop()
        if module not in seen:
            seen.add(module)
            waiting.extend(graph[module])
    return seen


def circles(graph: Graph) -> list[list[str]]:
    """Each largest group of modules that all lead to each other."""
    reached = {module: reachable(graph, module) for module in graph}
    found = []
    for module in sorted(graph):
        circle = sorted(other for other in reached[module] if module in reached[other])
        if circle and circle not in found:
            found.append(circle)
    return found


def circle_problems(crate: Path) -> list[str]:
    graph = graph_of(crate)
    problems = []
    for circle in circles(graph):
        lines = [f"{crate}: these modules use each other in a circle. Move what they share to a module below them."]
        for module in circle:
            lines.append(f"  {module} uses {', '.join(sorted(graph[module].intersection(circle)))}")
        problems.append("\n".join(lines))
    return problems


def independence_problems(crate: Path) -> list[str]:
    problems = []
    for module, used in sorted(graph_of(crate).items()):
        if used:
            problems.append(f"{crate}: {module} uses {', '.join(sorted(used))}. Move what they share to a lower crate.")
    return problems


def crates() -> list[Path]:
    """The folder of each crate that has a `src`, whether or not Git tracks it yet."""
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*/Cargo.toml"]
    folders = [Path(manifest).parent for manifest in subprocess.check_output(command, text=True).splitlines()]
    return [folder for folder in folders if (folder / "src").is_dir()]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--independent",
        type=Path,
        action="append",
        default=[],
        metavar="CRATE",
        help="the folder of a crate whose top-level modules must not use each other; may be repeated",
    )
    independent: list[Path] = parser.parse_args().independent

    known = crates()
    problems = []
    for crate in known:
        problems.extend(circle_problems(crate))
    for crate in independent:
        if crate not in known:
            parser.error(f"{crate} is not the folder of a crate")
        problems.extend(independence_problems(crate))

    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
