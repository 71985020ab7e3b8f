"""Every rule by its name, in the order of the manual. Importing this imports them all."""

from importlib import import_module

from treespec_lsp.rules import MODULES
from treespec_lsp.rules.framework.records import Rule
from treespec_lsp.rules.model_calls.records import RULES as MODEL_CALL_RULES

_modules = [import_module(f"{__package__}.{name}") for name in MODULES]
_rules = [module.RULE for module in _modules if hasattr(module, "RULE")]

RULES: dict[str, Rule] = {rule.name: rule for rule in (*_rules, *MODEL_CALL_RULES)}
