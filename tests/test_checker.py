import gc
from dataclasses import dataclass

import pytest

import treespec_lsp
from tests.building import CORPUS, LEAF, node, torch_spec
from treespec_lsp import Config, SettingsError, check


@dataclass(frozen=True)
class TeamConfig(Config):
    team: str = "vision"


@pytest.fixture
def order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = tmp_path / "order.json"
    path.write_text(torch_spec(node("shop.Order", "null", LEAF)))
    return path


def test_the_public_surface():
    assert treespec_lsp.__all__ == [
        "CallError",
        "CallProblem",
        "Config",
        "Diagnostic",
        "Position",
        "Report",
        "SettingsError",
        "Signature",
        "SignatureChange",
        "SignatureDiff",
        "SignatureLeaf",
        "__version__",
        "check",
        "diff",
        "signature",
    ]


def test_a_report(order):
    report = check([order, str(CORPUS / "pt2/kwargs.pt2")], config=Config(root=order.parent))

    (diagnostic,) = report.diagnostics
    assert (report.files, report.specs, report.omitted) == (2, 3, 0)
    assert (diagnostic.path, diagnostic.rule) == (str(order), "unregistered-type")
    assert diagnostic.start.column == order.read_text().index("shop.Order") + 1
    assert gc.isenabled()


@pytest.mark.parametrize(
    "config",
    [
        Config(known_types=["shop.*"]),
        TeamConfig(known_types=("shop.Order",)),
        {"known_types": ["shop.*"]},
        {"known-types": ["shop.*"]},
        {"rules": {"unregistered-type": "off"}, "source_roots": []},
    ],
)
def test_a_config_is_a_class_or_a_dict(order, config):
    assert check(order, config=config).diagnostics == []


@pytest.mark.parametrize("config", ["treespec.toml", ["shop.*"], 3])
def test_any_other_config_is_named_by_its_type(order, config):
    with pytest.raises(TypeError, match=f"got {type(config).__name__}$"):
        check([order], config=config)


def test_bad_settings_and_missing_paths_raise(order):
    with pytest.raises(SettingsError, match="did you mean 'known_types'"):
        check(order, config={"known_type": []})
    with pytest.raises(SettingsError, match="known-types must be a list"):
        check(order, config=Config(known_types="shop.*"))
    for wrong in ({"known_types": [order]}, {"root": 3}, {"root": "absent"}):
        with pytest.raises(SettingsError):
            check(order, config=wrong)
    with pytest.raises(FileNotFoundError, match="absent"):
        check([order, order.with_name("absent")])
