"""Where a name in a spec comes from: its registration or class, or for a key, its child."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from treespec_core._internal import Reference
from treespec_lsp.rules.framework.named_types import REGISTERED_ROLES, type_info
from treespec_lsp.specs.located import LocatedSpec
from treespec_lsp.specs.spec import Spec
from treespec_lsp.specs.spots import child_named_at, reference_at, spot_at
from treespec_lsp.text.lines import Span
from treespec_lsp.text.ranges import FileRange

if TYPE_CHECKING:
    from treespec_lsp.registrations import KnownTypes


class Definition(NamedTuple):
    """`targets` are places in Python, or ranges of the same file."""

    origin: Span
    targets: Sequence[FileRange | Span]


def definition(
    specs: Sequence[LocatedSpec],
    offset: int,
    types: "KnownTypes | None",
    *,
    of_class: bool = False,
) -> Definition | None:
    """With `of_class`, a type leads to its class even where it has a registration."""
    spot = spot_at(specs, offset)
    if spot is None:
        return None
    if reference := reference_at(spot):
        places = places_of(spot.ref.spec, reference, types, of_class=of_class) if types else []
        return Definition(spot.span, places) if places else None
    if (child := child_named_at(spot)) is not None and not of_class:
        return Definition(spot.span, [child.span])
    return None


def places_of(
    spec: Spec, reference: Reference, types: "KnownTypes", *, of_class: bool = False
) -> list[FileRange]:
    if reference.role not in REGISTERED_ROLES:
        module, _, qualname = reference.name.partition(":")
        places = [types.resolve(module, qualname).place]
    else:
        info = type_info(spec, reference, types)
        registrations = () if of_class else (info.registration, *info.rivals)
        places = [each.place for each in registrations if each]
        if info.cls and not any(places):
            places = [info.cls.place]
    return list(dict.fromkeys(filter(None, places)))
