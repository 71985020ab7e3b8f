/* `call_each`: the calls of a map over several trees. */

#include "kernel.h"

/* Calls `function` with the item that each column has at `row`. No callback can reach the columns,
 * so they stay as they are. */
static PyObject *call_row(PyObject *function, const Stack *columns, Py_ssize_t row)
{
    if (columns->size == 2) { /* The usual case is faster without a tuple. */
        PyObject *first = PyList_GetItem(columns->items[0], row);
        PyObject *second = PyList_GetItem(columns->items[1], row);
        return first && second ? PyObject_CallFunctionObjArgs(function, first, second, NULL) : NULL;
    }
    PyObject *arguments = PyTuple_New(columns->size);
    for (Py_ssize_t column = 0; arguments != NULL && column < columns->size; column++) {
        PyObject *item = Py_XNewRef(PyList_GetItem(columns->items[column], row));
        if (item == NULL || PyTuple_SetItem(arguments, column, item) < 0) {
            Py_CLEAR(arguments);
        }
    }
    PyObject *result = arguments == NULL ? NULL : PyObject_Call(function, arguments, NULL);
    Py_XDECREF(arguments);
    return result;
}

PyObject *call_each(PyObject *function, PyObject *column_list)
{
    Stack columns;
    stack_init(&columns);
    bool has_columns = push_list_items(&columns, column_list) == 0;
    PyObject *first = has_columns ? PyList_GetItem(column_list, 0) : NULL;
    Py_ssize_t rows = first == NULL ? -1 : PyList_Size(first);
    PyObject *results = rows < 0 ? NULL : PyList_New(0);
    for (Py_ssize_t row = 0; results != NULL && row < rows; row++) {
        PyObject *result = call_row(function, &columns, row);
        if (result == NULL || PyList_Append(results, result) < 0) {
            Py_CLEAR(results);
        }
        Py_XDECREF(result);
    }
    stack_clear(&columns);
    return results;
}
