"""The rules on whether a model's file loads where it is going, whatever its specs say."""

from treespec_lsp.rules.loading import (
    damaged_weights,
    empty_weights,
    ignored_argument,
    incompatible_release,
    other_machine,
    packing,
    pickled_weights,
    training_mode,
    unloadable_program,
    wrong_device,
    wrong_platform,
)

_MODULES = (
    incompatible_release,
    ignored_argument,
    unloadable_program,
    wrong_device,
    wrong_platform,
    other_machine,
    empty_weights,
    damaged_weights,
    training_mode,
)

RULES = [module.RULE for module in _MODULES]

# `packing` and `pickled_weights` report under `unreadable-file` and `unimportable-name`.
CHECKS = [check for module in (packing, pickled_weights, *_MODULES) for check in module.CHECKS]
