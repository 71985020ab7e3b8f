"""Where models have to load: on the releases that are set, or else on the installed one."""

from collections.abc import Sequence
from typing import NamedTuple

from treespec_lsp.config import Config, torch_releases
from treespec_lsp.loading.installation import Installation, find_installation
from treespec_lsp.loading.release import UNLISTED, Release, ReleaseNumber, release_number
from treespec_lsp.loading.table import known_releases
from treespec_lsp.pysource.environment import find_environment


class Target(NamedTuple):
    """The torch that has to load the files.

    Attributes:
        releases: Those that can be judged, the oldest first. If there is none, no release is
            checked.
        unknown: Those that the setting names, and that are neither in the table nor installed.
        installation: The torch in the environment, if no release is set and so it is the target.
    """

    releases: Sequence[Release]
    unknown: Sequence[ReleaseNumber] = ()
    installation: Installation | None = None

    @property
    def numbers(self) -> list[ReleaseNumber]:
        """Of all its releases, the oldest first."""
        return sorted([*(release.number for release in self.releases), *self.unknown])


def target_of(config: Config) -> Target:
    """Raises `SettingsError` if the `python` setting cannot be used."""
    named = {number for number in map(release_number, torch_releases(config)) if number}
    known = known_releases()
    if named and named <= known.keys():
        return Target([known[number] for number in sorted(named)])
    installation = find_installation(find_environment(config).folders)
    if not named:
        return Target([_installed(installation)], (), installation) if installation else Target([])
    releases, unknown = [], []
    for number in sorted(named):
        if number in known:
            releases.append(known[number])
        elif installation and installation.number == number:
            releases.append(_installed(installation))
        else:
            unknown.append(number)
    return Target(releases, unknown)


def _installed(installation: Installation) -> Release:
    known = known_releases()
    release = known.get(installation.number)
    if release and release.file_sizes == installation.file_sizes():
        return release
    from treespec_lsp.loading.reading import read_release

    release = read_release(installation)
    if not release.operators:
        return release
    # No file lists TorchScript's operators, so those are taken from the nearest known release.
    nearest = max((number for number in known if number <= release.number), default=min(known))
    unlisted = {
        name: names for name, names in known[nearest].operators.items() if names == UNLISTED
    }
    return release._replace(operators={**unlisted, **release.operators})
