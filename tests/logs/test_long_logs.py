"""Of a long log only parts are kept, and the answer is that of the error alone."""

import io
import tracemalloc

import pytest

from tests.logs import test_load_errors, test_logs
from treespec_lsp.logs.reading import compare_log, read_excerpt
from treespec_lsp.logs.reading.errors import find_error
from treespec_lsp.logs.reading.excerpt import BLOCK_BYTES

STEP = "INFO step 17: the loss is 0.25, as expected; no error, and no input failed\n"
LINES = 8 * BLOCK_BYTES // len(STEP)
NOISE = STEP * LINES


def kept(log, encoding="utf-8"):
    return read_excerpt(io.BytesIO(log.encode(encoding)))


@pytest.mark.parametrize("name", [*test_logs.ANSWERS, *test_load_errors.ANSWERS])
def test_an_error_in_the_middle_is_kept_on_its_line(name):
    log = test_logs.read(name).rstrip("\n") + "\n"

    excerpt = kept(NOISE + log + NOISE)

    assert len(excerpt) < 1.5 * len(NOISE)
    assert excerpt[: excerpt.index(log)].count("\n") == LINES


@pytest.mark.parametrize("keeper", ["docker with colours", "one JSON record", "grep", "web page"])
def test_the_words_are_found_as_a_log_is_kept(keeper):
    log = test_logs.KEEPERS[keeper](
        "failed:\nTreeSpec(list, None, [*]) or\nTreeSpec(list, None, [])"
    )

    assert log in kept(f"{NOISE}{log}\n{NOISE}")


def test_an_error_across_two_blocks():
    log = test_load_errors.read("loading/cuda-weights")
    for before_the_end in (10, 30, 400):
        padding = "x" * (10 * BLOCK_BYTES - len(NOISE) - len(log) + before_the_end)

        assert log in kept(f"{NOISE}{padding}\n{log}{NOISE}")


def test_a_structure_of_many_blocks():
    leaves = f"{' ' * 100}*,\n" * 3000
    first, second = (f"TreeSpec(list, None, [*,\n{leaves}{last}])" for last in ("  *", "  *,\n  *"))
    log = f"ValueError: Got primals with structure {first} and tangents with structure {second}\n"

    assert log in kept(NOISE + log + NOISE)


def test_structures_at_every_step_do_not_hide_an_error_of_unknown_words():
    noise = "step PyTreeDef([*])\n".ljust(1000) * (12 * BLOCK_BYTES // 1000)
    log = "TypeError: wanted PyTreeDef({'a': *}), got PyTreeDef({})\n"

    excerpt = kept(noise + log + noise)

    assert "lacks 'a'" in compare_log(excerpt).changes[0].message


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-32"])
def test_any_unicode_encoding(encoding):
    error = find_error(kept(f"{NOISE}Guard failed: clé == 2\r\n{NOISE}", encoding))

    assert (error.line, error.details["guard"]) == (LINES + 1, "clé == 2")


def test_keys_in_a_windows_code_page_stay_different():
    log = "TypeError: expected PyTreeDef({'clé': *}), got PyTreeDef({'clè': *})"

    (change,) = compare_log(kept(log, "cp1252")).distinct_changes

    assert change.message == "the key 'clé' became 'clè'"


def test_memory_does_not_grow_with_the_log():
    stream = io.BytesIO(NOISE.encode() * 8)
    tracemalloc.start()
    try:
        read_excerpt(stream)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()

    assert peak < 6 * len(NOISE)
