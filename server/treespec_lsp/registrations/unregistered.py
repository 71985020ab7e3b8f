"""Works out why a name is unregistered, and what would register it."""

import difflib
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from treespec_lsp.pysource.source import PythonFile
from treespec_lsp.pysource.words import as_bytes, without_comments
from treespec_lsp.registrations import answers, edits, lookup
from treespec_lsp.registrations.answers import Conditional, NearMiss, Question, Reason, Unregistered
from treespec_lsp.registrations.records import ClassInfo
from treespec_lsp.registrations.scan import library_facts, search
from treespec_lsp.registrations.scan.evidence import Evidence, last_word, package_of
from treespec_lsp.registrations.scan.summaries import Claim

_MOST_OTHER_FIXES = 4


class NodeShape(NamedTuple):
    """What a node shows of its class: the strings in its context, and its number of children."""

    strings: frozenset[str]
    children: int


def explain(
    evidence: Evidence, question: Question, declared: Iterable[str], shape: NodeShape | None
) -> Unregistered | Conditional:
    """The answer for a name that nothing in the complete `evidence` registers.

    Args:
        declared: The names that exist besides those in `evidence`.
    """
    name = question.name
    if name == library_facts.NO_NAME:
        return Unregistered(question, answers.Placeholder())
    classes = list({cls.identity: cls for cls in evidence.classes}.values())
    cls = max(classes, key=lambda each: _fit(each, shape), default=None)
    info = replace(_diagnose(evidence, question, cls), is_ambiguous=len(classes) > 1)
    tied = [
        other
        for other in classes
        if other is not cls and cls and _fit(other, shape) == _fit(cls, shape)
    ]
    reason = info.reason
    if unread := _unread_file(evidence):
        # Python itself cannot import what cannot be decoded.
        if unread.failure.step != "decode":
            return Conditional(question, unread)
        info = replace(info, reason=unread, fix=None)
    if isinstance(reason, answers.PackageAbsent) and reason.usual and not reason.environment:
        return Conditional(question, reason)
    if not _is_settled(reason) and (cut := evidence.why_incomplete()):
        return Conditional(question, cut)
    if not unread:
        info = replace(info, other_fixes=_fixes_for(evidence, question, tied))
    known = dict.fromkeys([*declared, *_names_of_caches(evidence, question)])
    known.update(
        (claim.registration.name or "", claim.registration.place)
        for claim in _named(evidence, question)
    )
    close = info.near_misses or tuple(
        NearMiss(other, known[other]) for other in near_misses(name, known)
    )
    # A library's class is not the user's to register, so a similar name is the likelier cure.
    is_vague = isinstance(reason, answers.NotFound | answers.OtherName) or (
        isinstance(reason, answers.ClassNotRegistered) and reason.is_installed
    )
    # With its package absent, a name may be right however much it looks like another.
    if close and isinstance(reason, answers.PackageAbsent):
        is_vague = _likeness(close[0].name, name) >= 0.8
    return replace(info, near_misses=close, is_misspelt=bool(close) and is_vague and not unread)


def _is_settled(reason: Reason) -> bool:
    """Whether files that were not read cannot change the answer. A class is registered once."""
    if isinstance(reason, answers.PackageAbsent):
        return reason.usual is not None
    return isinstance(reason, answers.NoName | answers.OtherName)


def _fixes_for(
    evidence: Evidence, question: Question, classes: list[ClassInfo]
) -> tuple[tuple[ClassInfo, edits.AddCall | edits.AddKeyword], ...]:
    diagnoses = (_diagnose(evidence, question, cls) for cls in classes[:_MOST_OTHER_FIXES])
    return tuple(
        (each.cls, each.fix) for each in diagnoses if each.fix and each.cls in classes and each.cls
    )


def near_misses(name: str, known: Iterable[str]) -> list[str]:
    """Names with the same last word or nearly the same spelling, the closest first."""
    word, scored = last_word(name), []
    for other in known:
        # A long shared module path must not make two different classes look alike.
        of_word = _likeness(word, last_word(other))
        if other != name and of_word >= 0.7:
            of_name = _likeness(name, other)
            if of_word == 1 or of_name >= 0.8:
                scored.append((-of_word - of_name, other))
    return [other for _, other in sorted(scored)[:3]]


def _likeness(left: str, right: str) -> float:
    matcher = difflib.SequenceMatcher(None, left.lower()[:200], right.lower()[:200])
    return matcher.ratio() if matcher.quick_ratio() > 0.6 else 0.0


def _fit(cls: ClassInfo, shape: NodeShape | None) -> tuple[bool, int, bool]:
    if shape is None or cls.fields is None:
        return False, 0, False
    names = {field.name for field in cls.fields}
    return names == shape.strings, len(names & shape.strings), len(names) == shape.children


def _named(evidence: Evidence, question: Question) -> list[Claim]:
    """In reverse, so that a dict made of them keeps the first claim on each name."""
    return [
        claim for claim in lookup.visible(evidence.claims, question) if claim.registration.name
    ][::-1]


def _names_of_caches(evidence: Evidence, question: Question) -> list[str]:
    """No import claims these, so they come from the module that the name leads to."""
    evidence.add_neighbours()
    caches = (cls for cls in evidence.neighbours if lookup.is_cache(evidence.codebase, cls))
    found = [f"{cls.module}:{cls.qualname}" for cls in caches if question.registry == "torch"]
    prefix = f"{package_of(question.name)}."
    return found and found + [
        other for other in library_facts.REGISTERED_ELSEWHERE if other.startswith(prefix)
    ]


def _diagnose(evidence: Evidence, question: Question, cls: ClassInfo | None) -> Unregistered:
    codebase, finder = evidence.codebase, evidence.codebase.finder
    name, registry, namespace = question.name, question.registry, question.namespace
    claims = [claim for claim in evidence.claims if not claim.adopts]

    def with_call(reason: Reason, cls: ClassInfo | None) -> Unregistered:
        fix = edits.registering_call(codebase, cls, name, registry, namespace) if cls else None
        return Unregistered(question, reason, cls, fix=fix)

    same_name = [claim.registration for claim in claims if claim.registration.name == name]
    for found in same_name:
        if found.registry == registry:
            return with_call(answers.OtherNamespace(found), found.cls or cls)
    same_class = [claim for claim in claims if claim.is_of(cls)]
    for claim in lookup.visible(same_class, question):
        found = claim.registration
        if found.name is not None:
            near = NearMiss(found.name, found.place)
            return Unregistered(question, answers.OtherName(found), cls, near_misses=(near,))
        if not found.is_name_computed:
            fix = edits.naming_keyword(codebase, found, name)
            fix = edits.AddKeyword(fix.code) if found.is_constant else fix
            return Unregistered(question, answers.NoName(found, found.is_constant), cls, fix=fix)
    for found in (*same_name, *(claim.registration for claim in same_class)):
        if found.registry != registry:
            return with_call(answers.OtherRegistry(found), found.cls or cls)
    usual = library_facts.usual_registration(name) if registry == "torch" else None
    package = package_of((usual.module if usual else None) or name)
    is_prefix = any(package_of(claim.registration.name or "") == package for claim in claims)
    is_package = package.isidentifier() and package not in (name, "__main__")
    is_absent = is_package and (usual or not is_prefix) and finder.find(package) is None
    if cls and cls.place and not (is_absent and usual):
        return with_call(answers.ClassNotRegistered(not finder.is_workspace(cls.place.path)), cls)
    if is_absent:
        environment = None if finder.environment.is_our_own else finder.environment.prefix
        return Unregistered(question, answers.PackageAbsent(package, environment, usual))
    computed = (
        claim.registration.place
        for claim in lookup.visible(claims, question)
        if claim.registration.is_name_computed
        and claim.is_on_import
        and finder.is_workspace(claim.path)
    )
    return Unregistered(question, answers.NotFound(next(computed, None)))


def _unread_file(evidence: Evidence) -> answers.UnreadFile | None:
    """A file that gives no syntax tree, and that may register the name."""
    codebase, words = evidence.codebase, (as_bytes(evidence.name), as_bytes(evidence.word))
    suspects = list(codebase.scan(_may_hide, *words)) if evidence.word else []
    suspects += [codebase.source(path) for path in evidence.files]
    suspects += codebase.scan(_cannot_be_opened)
    found = (answers.UnreadFile(file.path, file.failure) for file in suspects if file.failure)
    return next(found, None)


def _may_hide(source: PythonFile, name: bytes, word: bytes) -> bool:
    if word not in source.data:
        return False
    is_about_it = name in source.uncommented or search.defines(source, word)
    is_suspect = is_about_it or search.may_register(source, word)
    # A notebook loses only its broken cells, which are common.
    return is_suspect and word in without_comments(source.unparsed)


def _cannot_be_opened(source: PythonFile) -> bool:
    return source.cannot_be_opened
