"""The imports of the Rust crates go one way. import-linter does the same for Python."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

RUST = Path(__file__).parents[1] / "rust"
# A module of the core imports from lower layers. Any that is not listed is in the base, layer 0.
LAYERS = {"data": 1, "graph": 2, "csp": 3}
LAYERS |= dict.fromkeys(["art1", "basis", "btn", "infer", "mcm", "sample"], 4)
AMONG_METHODS = {("mcm", "basis"), ("sample", "infer")}

NOT_CODE = r"""//[^\n]*|'(?:\\.|[^'\\])'|\br(#*)".*?"\1|"(?:\\.|[^"\\])*\""""
INNER_MODULE = r"^(?:pub\S* )?mod (\w+) \{.*?^\}"
USE = r"\b(pub(?:\([^)]*\))? )?use ([^;]+);"


def code_of(text):
    """Without comments, strings and tests. Inner modules count as part of their file."""

    def flatten(inner):
        return "" if inner[1] == "tests" else re.sub(r"(?<!:)super::", "", inner[0])

    return re.sub(INNER_MODULE, flatten, re.sub(NOT_CODE, "", text, flags=re.S), flags=re.S | re.M)


def used_paths(tree):
    """The paths of a `use` by the name that each binds: `a::{b, c as d}` gives b and d."""
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        items = [group[1] + item.strip() for item in group[2].split(",") if item.strip()]
        tree = tree.replace(group[0], ",".join(items), 1)
    for item in tree.split(","):
        path, _, alias = item.partition(" as ")
        path = path.removesuffix("::self").split("::")
        yield alias or path[-1], path


def imports(sources):
    """For each module, as a tuple of names, the modules that define what it uses."""
    code = {module: code_of(text) for module, text in sources.items()}
    uses = {
        module: [(pub, *used) for pub, tree in re.findall(USE, text) for used in used_paths(tree)]
        for module, text in code.items()
    }

    def resolve(module, path):
        """The module that `path` names or that defines it, and whether it is the former."""
        for name in path:
            if name in ("crate", "super", "self"):
                module = {"crate": (), "super": module[:-1], "self": module}[name]
            elif (*module, name) in code:
                module = (*module, name)
            else:
                origins = [to for _, bound, to in uses[module] if bound == name and to[0] != name]
                module, is_module = resolve(module, origins[0]) if origins else (module, False)
                if not is_module:
                    return module, False
        return module, True

    found = {}
    for module, text in code.items():
        body = re.sub(USE, "", text)
        mentioned = set(re.findall(r"\w+", body))
        paths = [path for pub, name, path in uses[module] if not pub or name in mentioned]
        paths += [path.split("::") for path in re.findall(r"\w+(?:::\w+)+", body)]
        found[module] = {resolve(module, path)[0] for path in paths} - {module}
    return found


def imports_of(crate):
    root, sources = RUST / crate / "src", {}
    for file in root.rglob("*.rs"):
        parts = file.relative_to(root).with_suffix("").parts
        if not {"tests", "testing"} & set(parts):
            sources[parts[:-1] if parts[-1] in ("mod", "lib") else parts] = file.read_text("utf-8")
    return imports(sources)


@pytest.mark.parametrize("crate", ["core", "bindings"])
def test_no_files_import_each_other(crate):
    graph = imports_of(crate)
    TopologicalSorter(graph).prepare()


def test_the_modules_of_the_core_import_downwards():
    for module, used in imports_of("core").items():
        for user, owner in {(module[0], other[0]) for other in used if module and other}:
            layer = LAYERS.get(user, 0)
            is_below = LAYERS.get(owner, 0) < max(layer, 1)
            assert is_below or user == owner or (user, owner) in AMONG_METHODS, (module, owner)


def test_imports_are_followed_to_the_defining_file():
    sources = {
        (): "mod a; mod c; pub use a::{B as Renamed};",
        ("a",): "mod b; pub use self::b::B; pub struct A;",
        ("a", "b"): "use super::A; pub struct B; // crate::c::f()",
        ("c",): 'use std::{fmt, io::{self, Read}}; fn f(_: crate::Renamed) { "crate::a::A"; }',
    }
    assert imports(sources) == {
        (): set(),
        ("a",): set(),
        ("a", "b"): {("a",)},
        ("c",): {("a", "b")},
    }
    sources["a",] += "fn g(_: B) {}"
    assert imports(sources)["a",] == {("a", "b")}
