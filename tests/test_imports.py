import traceback
from graphlib import TopologicalSorter

import bitlore
import pytest


def test_no_file_imports_a_package_that_imports_it():
    """The circles that `lint-imports` cannot see: those through an `__init__.py`."""
    graph = pytest.importorskip("grimp").build_graph("bitlore", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    for name, imported in imports.items():
        lines = graph.get_import_details(importer=name, imported="bitlore")
        if all(line["line_contents"].startswith("from bitlore import _core") for line in lines):
            imported.discard("bitlore")
    TopologicalSorter(imports).prepare()


def test_a_traceback_gives_the_public_name():
    with pytest.raises(bitlore.InputError) as caught:
        bitlore.FactorGraph([0])
    assert traceback.format_exception_only(caught.value)[0].startswith("bitlore.InputError: ")
