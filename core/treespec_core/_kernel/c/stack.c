/* The parts of `Stack` that need not be inlined. */

#include "kernel.h"

void *grow_array(void *items, const void *inline_items, Py_ssize_t *capacity, size_t item_size)
{
    bool is_inline = items == inline_items;
    size_t bytes = (size_t)*capacity * item_size;
    void *grown = PyMem_Realloc(is_inline ? NULL : items, 2 * bytes);
    if (grown == NULL) {
        return PyErr_NoMemory();
    }
    if (is_inline) {
        memcpy(grown, inline_items, bytes);
    }
    *capacity *= 2;
    return grown;
}

int stack_grow(Stack *stack)
{
    void *grown = grow_array(stack->items, stack->inline_items, &stack->capacity, sizeof(void *));
    if (grown == NULL) {
        return -1;
    }
    stack->items = grown;
    return 0;
}

void stack_clear(Stack *stack)
{
    stack_shrink(stack, 0);
    if (stack->items != stack->inline_items) {
        PyMem_Free(stack->items);
    }
}

int push_list_items(Stack *stack, PyObject *list)
{
    Py_ssize_t count = Py_SIZE(list);
    for (Py_ssize_t index = 0; index < count; index++) {
        if (push_borrowed(stack, PyList_GetItem(list, index)) < 0) {
            return -1;
        }
    }
    return 0;
}

int push_tuple_items(Stack *stack, PyObject *tuple)
{
    Py_ssize_t count = Py_SIZE(tuple);
    for (Py_ssize_t index = 0; index < count; index++) {
        if (push_borrowed(stack, PyTuple_GetItem(tuple, index)) < 0) {
            return -1;
        }
    }
    return 0;
}

int push_iterated(Stack *stack, PyObject *iterable)
{
    PyObject *tuple = PySequence_Tuple(iterable);
    int status = tuple == NULL ? -1 : push_tuple_items(stack, tuple);
    Py_XDECREF(tuple);
    return status;
}

PyObject *tuple_of(PyObject **items, Py_ssize_t count)
{
    PyObject *tuple = PyTuple_New(count);
    for (Py_ssize_t index = 0; tuple != NULL && index < count; index++) {
        PyTuple_SetItem(tuple, index, Py_NewRef(items[index]));
    }
    return tuple;
}

PyObject *list_of(PyObject **items, Py_ssize_t count)
{
    PyObject *list = PyList_New(count);
    for (Py_ssize_t index = 0; list != NULL && index < count; index++) {
        PyList_SetItem(list, index, Py_NewRef(items[index]));
    }
    return list;
}
