"""The errors of a call whose containers fit: about a size, a dtype or a constant."""

from treespec_lsp.logs.reading.wordings.record import Wording, row

_MAKE_DYNAMIC = "Pass that shape, or export again with the axis in `dynamic_shapes`."
_USE_MODULE = "Call `.module()` on the loaded program, and call what that gives."

# fmt: off
ROWS = [
    Wording("torch", "guard-failed", "Guard failed: {guard}"),
    Wording("torch", "guard-failed", "Expected input at {input} to be {guard}"),
    Wording("torch", "guard-failed", "Expected input {input} = {count} to be {guard}"),
    Wording("torch", "guard-failed", "number of dimensions in input at {input} (expected {guard}"),
    row("torch", "guard-failed", "Runtime assertion failed for expression {wanted} on node",
        "The call breaks an assertion inside the exported program: `{wanted}`."),
    row("torch", "input-mismatch", "Tensor dtype mismatch! Expected: {wanted}, Got: {value}",
        "The program converts a tensor that was of dtype {wanted} at export, and got {value}.",
        "Pass each tensor with the dtype that it had at export."),
    row("torch", "unsupported-use", "Unable to call ExportedProgram directly",
        "`torch.export.load` gives a program, which cannot be called.", _USE_MODULE),
    row("torch", "unsupported-use", "NotImplementedError: Calling {word}() is not supported yet",
        "The module of an exported program has no `{word}()`: its mode was fixed at export.",
        "Leave out `.{word}()`, and call it on the model before exporting."),

    row("AOTInductor", "input-mismatch", "input_handles[{leaf}]: {value}",
        "The compiled model refuses tensor number {leaf} of the call: {value}."),

    row("ExecuTorch", "input-mismatch",
        "resize a static tensor. Expected shape ({wanted}), but received ({given})..."
        "tensor at input {leaf}",
        "Input {leaf} has the fixed shape ({wanted}), and the call passed ({given}).",
        _MAKE_DYNAMIC),
    row("ExecuTorch", "input-mismatch",
        "resize a bounded tensor with a maximum capacity of {wanted} elements to {given} elements"
        "...tensor at input {leaf}",
        "Input {leaf} has room for {wanted} elements, and the call passed {given}.",
        "Pass a smaller tensor, or export again with a larger `max` for its `Dim`."),
    row("ExecuTorch", "input-mismatch",
        "change the tensor rank which is immutable: old={wanted}, new={count}..."
        "tensor at input {leaf}",
        "Input {leaf} has the rank {wanted}, and the call passed a tensor of rank {count}."),
    row("ExecuTorch", "input-mismatch",
        "Input {leaf} has unexpected scalar type: expected {wanted} but was {word}",
        "Input {leaf} has the dtype {wanted}, and the call passed {word}."),
    row("ExecuTorch", "input-mismatch",
        "Input {leaf} was expected to have type {wanted} but was {word}",
        "Input {leaf} is of type {wanted}, and the call passed {word}."),
    row("ExecuTorch", "input-mismatch",
        "The {leaf}-th input of method should have the same value as the input_evalue, but got "
        "{wanted} and {value}",
        "Input {leaf} was fixed at {wanted} by the export, and the call passed {value}.",
        "Pass {wanted}, or export again with the value in a tensor."),
    row("ExecuTorch", "input-mismatch",
        "Invalid number of inputs provided. Expected {wanted}, but got {count}",
        "The method takes a list of length {wanted}, and the call passed one of length {count}.",
        "Pass every leaf of the inputs in one flat list, constants included."),
    # The runtime writes the details to standard error, and the exception has only a number.
    row("ExecuTorch", "input-mismatch", "set_inputs() for method '{name}' failed with error 0x10",
        "The method {name} refuses the shape of an input.", _MAKE_DYNAMIC),
    row("ExecuTorch", "input-mismatch", "set_inputs() for method '{name}' failed with error 0x12",
        "The method {name} refuses the number of inputs, a dtype, or the value of a constant."),
]
# fmt: on
