"""Decides whether a name is registered.

Two shortcuts may confirm a registration after reading a few files. Any other answer comes from the
full index.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from treespec_lsp.pysource.codebase import Codebase
from treespec_lsp.pysource.words import as_bytes, has_word
from treespec_lsp.registrations import reach
from treespec_lsp.registrations.answers import Conditional, Question, Registered
from treespec_lsp.registrations.records import (
    AsScript,
    ClassInfo,
    ClassRegistrations,
    Loader,
    OnCall,
    OnImport,
    TypeRegistration,
)
from treespec_lsp.registrations.scan import library_facts, search
from treespec_lsp.registrations.scan.evidence import Evidence, Stage, last_word, package_of
from treespec_lsp.registrations.scan.summaries import Claim


def find(evidence: Evidence, question: Question) -> Registered | Conditional | None:
    """What registers the name, or `None` if nothing does. `evidence` is then complete."""
    if claims := _from_own_module(evidence, question) or _from_spelling(evidence, question):
        return _answer(question, claims)
    for stage in evidence.gather():
        has_tried_functions = stage is Stage.FUNCTIONS_TOO
        claims = claims_on_name(evidence, question)
        if claims and (has_tried_functions or any(claim.is_on_import for claim in claims)):
            return _answer(question, claims)
        if has_tried_functions and (cache := _exported_cache(evidence, question)):
            return Conditional(question, cache)
    claims = claims_on_name(evidence, question)
    if claims:
        return _answer(question, claims)
    return _operator_of_absent_torch(evidence.codebase, question) or _uncertain(evidence, question)


def in_library(evidence: Evidence, question: Question) -> Registered | Conditional | None:
    """How an installed class's own library registers it, whatever the workspace does besides."""
    if not evidence.codebase.finder.is_installed(package_of(question.name)):
        return None
    claims = [claim for claim in _matching(evidence.home.claims, question) if claim.is_on_import]
    if claims:
        return _answer(question, claims)
    cache = _exported_cache(evidence, question)
    return Conditional(question, cache) if cache else None


def claims_on_name(evidence: Evidence, question: Question) -> list[Claim]:
    return _matching([*evidence.claims, *adopted(evidence.codebase, evidence.claims)], question)


def visible(claims: Iterable[Claim], question: Question) -> list[Claim]:
    """Those in the question's registry that its namespace sees."""
    return [
        claim
        for claim in claims
        if claim.registration.registry == question.registry
        and not claim.adopts
        and (claim.is_in_any_namespace or claim.registration.namespace in (question.namespace, ""))
    ]


def adopted(codebase: Codebase, claims: Iterable[Claim]) -> Iterator[Claim]:
    """What each call of `register_from` takes over from another library."""
    claims = list(claims)
    for adoption in (claim for claim in claims if claim.adopts):
        into, taken = adoption.registration, set()
        offered = [
            claim
            for registry in adoption.adopts
            for claim in claims
            if claim.registration.registry == registry
        ]
        for claim in offered:
            old, cls = claim.registration, claim.registration.cls
            is_chosen = adoption.is_of_every_class or adoption.is_of(cls)
            is_narrowed = bool(into.namespace) and old.namespace not in ("", into.namespace)
            if (
                cls is None
                or not is_chosen
                or is_narrowed
                or (cls.identity, old.namespace) in taken
            ):
                continue
            taken.add((cls.identity, old.namespace))
            # With no class named, it takes only what has been registered by then.
            loader = Loader(imports=(into.module or "",), importer=adoption.path)
            is_sure = not adoption.is_of_every_class or reach.reaches(codebase, loader, claim)
            new = replace(
                into,
                name=old.name or cls.dotted,
                namespace=old.namespace if old.registry == "optree" else into.namespace,
                layout="namedtuple" if old.layout == "namedtuple" else "custom",
                cls=cls,
                is_name_computed=not is_sure or old.is_name_computed,
            )
            yield replace(adoption, registration=new, adopts=(), is_of_every_class=False)


def registrations_of(codebase: Codebase, cls: ClassInfo) -> ClassRegistrations:
    evidence = Evidence(codebase, cls.dotted)
    if cls.place and codebase.finder.is_workspace(cls.place.path):
        evidence.add_file(cls.place.path)
    claims = [*evidence.gather_all().claims, *adopted(codebase, evidence.claims)]
    found = sorted(
        (claim for claim in claims if claim.is_of(cls) and not claim.adopts), key=_preference
    )
    unsure = [claim for claim in claims if _may_be_of_unseen(codebase, claim, [cls])]
    uncertain = {claim.registration.registry for claim in unsure}
    if is_cache(codebase, cls) or evidence.why_incomplete():
        uncertain.add("torch")
    return ClassRegistrations(tuple(claim.registration for claim in found), frozenset(uncertain))


def is_cache(codebase: Codebase, cls: ClassInfo) -> bool:
    is_beside_a_model = False
    if cls.place and cls.name.endswith("Cache"):
        is_beside_a_model = b"PreTrainedModel" in codebase.source(cls.place.path).code
    return library_facts.is_cache(cls.dotted, cls.bases, is_beside_a_model)


def _matching(claims: Iterable[Claim], question: Question) -> list[Claim]:
    return visible(
        (claim for claim in claims if claim.registration.name == question.name), question
    )


def _from_own_module(evidence: Evidence, question: Question) -> list[Claim]:
    """The usual case: a class is named by its path, and importing its module registers it."""
    claims = _matching(evidence.home.claims, question)
    for cls in evidence.home.classes:
        # A global registration is not enough for a namespace, in which another may override it.
        is_own = any(
            cls.place
            and (claim.path, claim.registration.namespace) == (cls.place.path, question.namespace)
            for claim in claims
        )
        if is_own and question.name in (cls.dotted, f"{cls.module}:{cls.qualname}"):
            words = as_bytes(cls.module), as_bytes(cls.name)
            # Where a string may be a part of the name, there may be a rival.
            return [] if evidence.codebase.scan(search.may_compose, *words) else claims
    return []


def _from_spelling(evidence: Evidence, question: Question) -> list[Claim]:
    """The name is spelled in a statement that registers it on import."""
    claims = _matching(dict.fromkeys(evidence.claims_where_spelled()), question)
    return claims if any(claim.is_literal and claim.is_on_import for claim in claims) else []


def _preference(claim: Claim) -> tuple[object, ...]:
    found, trigger = claim.registration, claim.registration.trigger
    is_own = bool(found.cls and found.cls.place and found.cls.place.path == claim.path)
    return (
        found.is_name_computed,
        not claim.is_on_import,
        not found.namespace,
        found.module is None,
        not (found.name or "").startswith(found.module or ""),
        not is_own,
        isinstance(trigger, AsScript) or (isinstance(trigger, OnCall) and trigger.needs_arguments),
        found.place != found.call_place,
        claim.path,
    )


def _answer(question: Question, claims: list[Claim]) -> Registered | Conditional:
    best, *others = sorted(claims, key=_preference)
    found, rivals = best.registration, dict[object, TypeRegistration]()
    for claim in others:
        other = claim.registration
        is_alike = (other.namespace, claim.is_on_import) == (found.namespace, best.is_on_import)
        if found.cls and other.cls and best.is_of(other.cls):
            # Each branch of an `if` may define the class, and with fields of its own.
            if other.cls.fields != found.cls.fields:
                found = replace(found, cls=replace(found.cls, fields=None))
        elif found.cls and other.cls and is_alike:
            rivals.setdefault(other.cls.identity, other)
    if best.is_on_import and not found.is_name_computed:
        return Registered(question, "source", found, tuple(rivals.values()))
    return Conditional(question, found, tuple(rivals.values()))


def _exported_cache(evidence: Evidence, question: Question) -> TypeRegistration | None:
    codebase, exporter = evidence.codebase, library_facts.CACHE_EXPORTER
    if question.registry != "torch":
        return None
    for cls in evidence.home.classes:
        if question.name == f"{cls.module}:{cls.qualname}" and is_cache(codebase, cls):
            location = codebase.finder.find(exporter)
            if location is None and codebase.finder.find("transformers"):
                return None
            code = codebase.source(location.file).code if location and location.file else b""
            private = "_" if b"def _register_pytree_node" in code else ""
            call = OnCall(exporter, f"{exporter}.{private}register_pytree_node({cls.dotted})")
            return TypeRegistration(question.name, "torch", call, "", "tagged", cls, cls.place)
    return None


def _operator_of_absent_torch(codebase: Codebase, question: Question) -> Registered | None:
    module = library_facts.module_elsewhere(question.name)
    if question.registry != "operator" or module is None or codebase.finder.find("torch"):
        return None
    return Registered(
        question, "source", TypeRegistration(question.name, "operator", OnImport(module))
    )


def _uncertain(evidence: Evidence, question: Question) -> Conditional | None:
    """A registration that gives this name only if something holds that we cannot see."""
    codebase, name, named = evidence.codebase, question.name, evidence.classes
    claims = sorted(visible(evidence.claims, question), key=_preference)
    for claim in claims:
        found = claim.registration
        cls = found.cls
        # A script's classes are those of `__main__` when it runs as one.
        is_in_script = cls and cls.place and codebase.finder.is_workspace(cls.place.path)
        is_same = cls and found.name == cls.module + name.removeprefix("__main__")
        if cls and is_in_script and is_same and name.startswith("__main__"):
            return Conditional(question, replace(found, name=name, trigger=AsScript(cls.module)))
        # The caches that transformers registers in a loop are known from its facts.
        if found.is_name_computed and (found.registry, found.layout) != ("torch", "tagged"):
            class_name = cls.name if cls else claim.unread_class
            text = codebase.source(found.place.path).uncommented if found.place else b""
            is_likely = class_name and (as_bytes(name) in text or _may_give(class_name, name))
            if is_likely or (not class_name and _may_be_of_unseen(codebase, claim, named)):
                return Conditional(question, found)
    return None


def _may_give(class_name: str, name: str) -> bool:
    """Whether the last word of `name` is the class's in any case, perhaps with an affix."""
    word, stem = (last_word(text).replace("_", "").lower() for text in (name, class_name))
    return word == stem or (len(stem) >= 3 and (word.startswith(stem) or word.endswith(stem)))


def _may_be_of_unseen(codebase: Codebase, claim: Claim, classes: list[ClassInfo]) -> bool:
    """Whether a claim whose class we cannot see may be of one of `classes`."""
    found = claim.registration
    if found.cls or found.place is None or found.registry == "operator" or claim.adopts:
        return False
    if claim.unread_class:
        return any(cls.name == last_word(claim.unread_class) for cls in classes)
    if claim.base:
        return any(last_word(base) == claim.base for cls in classes for base in cls.bases)
    # A loop over the members of a module, as with `inspect.getmembers`.
    source = codebase.source(found.place.path)
    paths = [cls.place.path for cls in classes if cls.place]
    return claim.is_on_import and any(
        path == source.path or has_word(source.uncommented, as_bytes(path.stem)) for path in paths
    )
