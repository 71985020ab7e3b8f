"""The operators outside torch's own that an exported graph calls."""

from treespec_lsp.text.lines import Span
from treespec_lsp.text.patterns import lazy_pattern

# The namespaces that `torch.export.load` has without any other import.
_OWN_NAMESPACES = frozenset(
    {"_c10d_functional", "_c10d_functional_autograd", "_dtensor", "_inductor_test", "_native"}
    | {"_quantized", "_test", "aten", "c10d", "c10d_functional", "cuda", "debug_mode_ops"}
    | {"debugprims", "export", "flex_lib", "fsdp", "higher_order", "inductor", "inductor_prims"}
    | {"mkl", "mkldnn", "mkldnn_prepacked", "onednn", "onnx", "onnx_symbolic", "prim", "prims"}
    | {"profiler", "quantization", "quantized", "rngprims", "sparse", "static_runtime", "streams"}
    | {"symm_mem", "coor", "mempool"}
)
_OPERATOR = lazy_pattern(r'"torch\.ops\.(?!aten\.)(\w+)\.(\w+)[\w.]*"')
# A node calls its target, and a higher-order one may call an operator that it is given.
_KEY = lazy_pattern(r'"(?:target|as_operator)"\s*:\s*\Z')


def is_torchs_own(operator: str) -> bool:
    return operator.partition("::")[0] in _OWN_NAMESPACES


def operators_in(graph_json: str) -> dict[str, Span]:
    """Each operator as `shop::boost`, with its first call. Subgraphs count at any depth."""
    found: dict[str, Span] = {}
    for match in _OPERATOR.finditer(graph_json):
        name, start = f"{match[1]}::{match[2]}", match.start()
        if not is_torchs_own(name) and _KEY.search(graph_json, max(start - 80, 0), start):
            found.setdefault(name, Span(start + 1, match.end() - 1))
    return found
