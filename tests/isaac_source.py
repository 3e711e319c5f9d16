"""Isaac Sim's Python interface as read from its source: names and signatures, and no behaviour."""

import ast
import inspect
from functools import cache
from types import ModuleType

_ANYTHING = ast.Constant(None)


class Source:
    """Gives hollow modules. Their calls are bound to the real signatures and listed in `calls`, as
    (name, arguments by name). Each returns `answers[name]`, or else None."""

    def __init__(self, checkout, answers):
        self.folder, self.answers, self.calls = checkout / "source", answers, []

    def extension(self, name):
        """Deprecated extensions lie elsewhere, and so are not found."""
        folder = self.folder / "extensions" / name
        assert folder.is_dir(), f"{name} is no current extension"
        return folder

    def definitions(self, extension):
        """Its classes and functions, by module and name, without those of its tests."""
        folder = self.extension(extension)
        paths = [*folder.glob("python/impl/*.py"), *folder.glob("isaacsim/*/*.py")]
        return {
            (path.stem, node.name): node
            for path in paths
            for node in _parse(path).body
            if isinstance(node, ast.ClassDef | ast.FunctionDef)
        }

    def module(self, extension, file=None):
        """The extension's own module, with what that exports, or one file of it."""
        module = ModuleType(extension)
        roots = self.extension(extension)
        (root,) = [*roots.glob("python/__init__.py"), *roots.glob("isaacsim/*/__init__.py")]
        exported = _exports(root)
        for (stem, name), node in self.definitions(extension).items():
            if stem == file if file else name in exported:
                is_class = isinstance(node, ast.ClassDef)
                setattr(module, name, self._class(node) if is_class else self._function(node))
        return module

    def _class(self, node):
        family = {
            name: each
            for extension in (
                "isaacsim.core.experimental.prims",
                "isaacsim.sensors.experimental.physics",
            )
            for (_, name), each in self.definitions(extension).items()
        }
        bases = [
            self._class(family[name]) for name in map(ast.unparse, node.bases) if name in family
        ]
        members = {}
        for member in node.body:
            if isinstance(member, ast.FunctionDef):
                kinds = {"property": property, "classmethod": classmethod}
                kinds["staticmethod"] = staticmethod
                kind = next((kinds[x] for x in _decorators(member) if x in kinds), None)
                function = self._function(member)
                if member.name == "__init__" or not member.name.startswith("_"):
                    members.setdefault(member.name, kind(function) if kind else function)
        return type(node.name, tuple(bases), members)

    def _function(self, node):
        def hollow(*positional, **named):
            arguments = _signature(node).bind(*positional, **named).arguments
            body = ast.unparse(node)
            assert not any("deprecated" in x for x in _decorators(node)), node.name
            assert ".. deprecated::" not in body, f"{node.name} is deprecated"
            self.calls.append((node.name, arguments))
            answer = self.answers.get(node.name)
            return answer(arguments) if callable(answer) else answer

        return hollow


@cache
def _parse(path):
    return ast.parse(path.read_text())


def _decorators(node):
    return [ast.unparse(each) for each in node.decorator_list]


@cache
def _signature(node):
    """Of a lambda with the same parameters, and without their annotations and defaults."""
    given = node.args

    def bare(parameters):
        return [ast.arg(each.arg) for each in parameters if each]

    parameters = ast.arguments(
        posonlyargs=bare(given.posonlyargs),
        args=bare(given.args),
        vararg=next(iter(bare([given.vararg])), None),
        kwonlyargs=bare(given.kwonlyargs),
        kw_defaults=[each and _ANYTHING for each in given.kw_defaults],
        kwarg=next(iter(bare([given.kwarg])), None),
        defaults=[_ANYTHING] * len(given.defaults),
    )
    return inspect.signature(eval(ast.unparse(ast.Lambda(parameters, _ANYTHING))))


def _exports(path, starred=False):
    """The names that a module defines or imports from its own package."""
    names = set()
    for node in _parse(path).body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            names.add(node.name)
        elif isinstance(node, ast.ImportFrom) and node.level == 1:
            names |= {each.asname or each.name for each in node.names}
            if node.names[0].name == "*":
                target = path.parent.joinpath(*node.module.split("."))
                file = target / "__init__.py" if target.is_dir() else target.with_suffix(".py")
                names |= _exports(file, starred=True)
        elif starred and ast.unparse(node).startswith("__all__ = "):
            return set(ast.literal_eval(node.value))
    return names
