"""Says why a name is unregistered, and what would register it."""

import ast
import difflib
import json
from collections.abc import Iterable
from dataclasses import replace

from treespec_lsp.discovery import classes, library_facts, search
from treespec_lsp.discovery.lookup import Index, last_word, package_of
from treespec_lsp.discovery.records import Insertion, Reason, SourceEdit, TypeInfo
from treespec_lsp.discovery.registrars import Claim
from treespec_lsp.discovery.values import Class, Site, Unknown

_ENGINES = {"torch": "torch.utils._pytree", "native": "treespec_core"}
_DECLARE = "add the name to 'known-types'"


def explain(index: Index, name: str, dialect: str, namespace: str, known: list[str]) -> TypeInfo:
    """The answer for a name that `index` did not find. `known` are the names that do exist."""
    if name == library_facts.NO_NAME:
        origin = "It is torch's stand-in for a type that was registered without a name."
        advice = "give that type a `serialized_type_name`, and save the spec again"
        return TypeInfo(name, "unregistered", origin, reason="no-name", advice=advice)
    info = _diagnose(index, name, dialect, namespace)
    known = known + index.library_names_near(name) if dialect == "torch" else known
    info = replace(info, near_misses=info.near_misses or near_misses(name, set(known)))
    # A library's class is not the user's to register, so a similar name is the likelier cure.
    place = info.cls.place if info.cls else None
    is_foreign = place is not None and not index.finder.is_workspace(place.path)
    is_vague = info.reason in ("unknown", "package-absent", "other-name") or (
        is_foreign and info.reason == "class-not-registered"
    )
    if info.near_misses and is_vague:
        best = info.near_misses[0]
        claim = next((it for it in index.claims(dialect, namespace) if it.name == best), None)
        where = f", registered at {claim.site.place.describe(index.finder.root)}" if claim else ""
        # With its package absent, a name may be right however much it looks like another.
        if info.reason != "package-absent" or _likeness(best, name) >= 0.8:
            return replace(info, advice=f"did you mean {best!r}{where}?")
    return info


def near_misses(name: str, known: Iterable[str]) -> tuple[str, ...]:
    """Names with the same last word or nearly the same spelling, the closest first."""
    word, scored = last_word(name), []
    for other in known:
        # A long shared module path must not make two different classes look alike.
        of_word = _likeness(word, last_word(other))
        if other != name and of_word >= 0.7:
            of_whole = _likeness(name, other)
            if of_word == 1 or of_whole >= 0.8:
                scored.append((-of_word - of_whole, other))
    return tuple(other for _, other in sorted(scored)[:3])


def _likeness(left: str, right: str) -> float:
    matcher = difflib.SequenceMatcher(None, left.lower()[:200], right.lower()[:200])
    return matcher.ratio() if matcher.quick_ratio() > 0.6 else 0.0


def _diagnose(index: Index, name: str, dialect: str, namespace: str) -> TypeInfo:
    root, claims = index.finder.root, index.program.claims
    cls = next(iter(index.classes_named(name)), None)

    def answer(
        reason: Reason, origin: str, advice: str, edit: SourceEdit | None = None
    ) -> TypeInfo:
        described = classes.describe(cls) if cls else None
        return TypeInfo(
            name, "unregistered", origin, cls=described, reason=reason, advice=advice, edit=edit
        )

    def at(site: Site) -> str:
        return site.place.describe(root)

    same_name = [claim for claim in claims if claim.name == name]
    same_class = [claim for claim in claims if cls and _is_same_class(claim, cls)]
    for claim in same_name:
        cls = index.class_of(claim) or cls
        if claim.registry == dialect:
            wanted = f"namespace {namespace!r}" if namespace else "the global namespace"
            return answer(
                "other-namespace",
                f"It is registered only in namespace {claim.namespace!r} ({at(claim.site)}), "
                f"and this spec uses {wanted}.",
                *_addition(cls, name, dialect, namespace),
            )
    for claim in same_class:
        if claim.registry == dialect and claim.name is None:
            keyword = f"serialized_type_name={json.dumps(name, ensure_ascii=False)}"
            origin = f"Its class is registered without a serialized name ({at(claim.site)})."
            if b"register_constant(" in claim.call_site.text:
                advice = "`register_constant` takes no name; use `register_pytree_node` with "
                return answer("no-name", origin, f"{advice}`{keyword}` in its place")
            advice = f"pass `{keyword}` in the call at {at(claim.call_site)}"
            return answer("no-name", origin, advice, _keyword_edit(claim, keyword))
        if claim.registry == dialect and claim.namespace in ("", namespace):
            origin = f"Its class is registered as {claim.name!r} ({at(claim.site)})."
            info = answer("other-name", origin, "use that name, or register the class under this")
            return replace(info, near_misses=(str(claim.name),))
    for claim in (*same_name, *same_class):
        if claim.registry != dialect:
            registry = "treespec_core" if claim.registry == "native" else claim.registry
            return answer(
                "other-dialect" if claim.registry in _ENGINES else "other-library",
                f"It is registered only with {registry} ({at(claim.site)}), "
                f"and a {dialect} spec is loaded from the registry of {_ENGINES[dialect]}.",
                *_addition(cls, name, dialect, namespace),
            )
    package = package_of(name)
    is_prefix = any(isinstance(it.name, str) and package_of(it.name) == package for it in claims)
    is_package = package.isidentifier() and package not in (name, "__main__") and not is_prefix
    is_absent = is_package and index.finder.find(package) is None
    step = library_facts.step_before_loading(name)
    if cls and not (is_absent and step):
        origin = f"A class {cls.qualname} exists ({at(cls.site)}), but nothing registers it."
        return answer("class-not-registered", origin, *_addition(cls, name, dialect, namespace))
    word = last_word(name).encode(errors="replace")
    for source in index.workspace:
        if source.problem and word and search.has_word(source, word):
            path = (
                source.path.relative_to(root) if source.path.is_relative_to(root) else source.path
            )
            origin = f"{path.as_posix()} mentions it, but {source.problem}."
            return answer("unparsable-source", origin, f"mend that file, or {_DECLARE}")
    if is_absent:
        return answer(
            "package-absent",
            f"The workspace does not register it, and no package {package!r} is installed in "
            f"{index.finder.environment.prefix}.",
            f"set 'python' to an environment that has {package!r}, add the folder that "
            f"registers it to 'source-roots', or {_DECLARE}"
            + (f"; the loader must first {step}" if step else ""),
        )
    advice = f"register it, or if code out of our sight does, {_DECLARE}"
    for claim in index.claims(dialect, namespace):
        is_open = isinstance(claim.name, Unknown) and claim.trigger.module.is_workspace
        if is_open and claim.trigger.call is None:
            advice = f"if it is among the names computed at {at(claim.site)}, {_DECLARE}"
    return answer("unknown", "No registration of it was found.", advice)


def _is_same_class(claim: Claim, cls: Class) -> bool:
    return isinstance(claim.cls, Class) and claim.cls.site == cls.site


def _addition(
    cls: Class | None, name: str, dialect: str, namespace: str
) -> tuple[str, SourceEdit | None]:
    """Advice with the line that registers `cls`, and the edit if that line is complete."""
    if cls is None:
        return f"register it with {_ENGINES[dialect]}", None
    kind, hooks = classes.kind_of(cls), ""
    if kind == "dataclass":
        function = "register_dataclass"
    elif kind == "namedtuple":
        function = "_register_namedtuple" if dialect == "torch" else "register_namedtuple"
    elif dialect == "native" and {"tree_flatten", "__tree_flatten__"} & cls.variables.keys():
        function = "register_pytree_node_class"
    else:
        function, hooks = "register_pytree_node", ", flatten_fn, unflatten_fn"
    keywords = {"serialized_type_name": name, **({"namespace": namespace} if namespace else {})}
    stated = "".join(
        f", {key}={json.dumps(it, ensure_ascii=False)}" for key, it in keywords.items()
    )
    source, engine = cls.site.source, _ENGINES[dialect]
    body = source.tree.body if source.tree else []
    earlier = [each for each in body if each.lineno <= cls.site.node.lineno]
    alias = _imported_as(engine, earlier)
    line = f"{alias or engine}.{function}({cls.qualname}{hooks}{stated})"
    if not cls.module.is_workspace:
        return f"call `{line}` before loading", None
    advice = f"add `{line}` after the class"
    if alias is None and _imported_as(package_of(engine), earlier) != "torch":
        advice += f", and `import {engine}`"
    if hooks or not earlier or "<locals>" in cls.qualname or not _can_edit(cls.site):
        return advice, None
    newline = "\r\n" if source.lines[0].endswith(b"\r\n") else "\n"
    insertions = [_after(earlier[-1], cls.site, 3 * newline + line)]
    if alias is None:
        imports = [each for each in earlier if isinstance(each, ast.Import | ast.ImportFrom)]
        first = min(it.lineno for it in (earlier[-1], *getattr(earlier[-1], "decorator_list", ())))
        insertions.insert(
            0,
            _after(imports[-1], cls.site, f"{newline}import {engine}")
            if imports
            else Insertion(first, 1, f"import {engine}{3 * newline}"),
        )
    return advice, SourceEdit(f"Register {cls.qualname} as {name!r}", source.path, (*insertions,))


def _after(statement: ast.stmt, site: Site, text: str) -> Insertion:
    """At the end of the statement's last line, so that a comment there stays with it."""
    line = statement.end_lineno or statement.lineno
    length = len(site.source.lines[line - 1].rstrip(b"\r\n"))
    return Insertion(line, site.source.column(line, length), text)


def _imported_as(module: str, statements: list[ast.stmt]) -> str | None:
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            origin = f"{statement.module}." if isinstance(statement, ast.ImportFrom) else ""
            for alias in statement.names:
                if origin + alias.name == module:
                    return alias.asname or alias.name
    return None


def _keyword_edit(claim: Claim, keyword: str) -> SourceEdit | None:
    """Names the class in its own registering call. A helper's call serves other classes too."""
    source, node = claim.call_site
    if claim.site != claim.call_site or not isinstance(node, ast.Call) or not node.args:
        return None
    is_plain = isinstance(claim.cls, Class) and ast.unparse(node.args[0]).endswith(claim.cls.name)
    if not (is_plain and claim.trigger.module.is_workspace and _can_edit(claim.site)):
        return None
    if any(each.arg in (None, "serialized_type_name") for each in node.keywords):
        return None
    arguments: list[ast.expr | ast.keyword] = [*node.args, *node.keywords]
    last = max((each.end_lineno or 0, each.end_col_offset or 0) for each in arguments)
    insertion = Insertion(last[0], source.column(*last), f", {keyword}")
    return SourceEdit(f"Add {keyword}", source.path, (insertion,))


def _can_edit(site: Site) -> bool:
    return not site.source.is_notebook and not site.source.is_stale
