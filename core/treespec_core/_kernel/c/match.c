/* `match`: what a tree has at each leaf of a spec.
 *
 * Each `match_*` function does what `Kind.match` does. It gives 1 after pushing the children of
 * `value` in order, and 0 if `value` does not fit the node.
 */

#include "kernel.h"

static int fits_unless_failed(int status)
{
    return status < 0 ? -1 : 1;
}

static int match_in_python(const Engine *engine, PyObject *node, PyObject *kind, PyObject *value,
                           Stack *pending)
{
    PyObject *children = PyObject_CallMethodObjArgs(kind, engine->names.match, node, value, NULL);
    if (children == NULL) {
        return -1;
    }
    int fits = children == Py_None ? 0 : fits_unless_failed(push_iterated(pending, children));
    Py_DECREF(children);
    return fits;
}

static int match_dict(const NodeView *view, PyObject *dict, Stack *pending)
{
    if (PyDict_Size(dict) != view->arity) {
        return 0;
    }
    bool is_in_order = true; /* While it is, going through the dict is faster than lookups. */
    for (Py_ssize_t index = 0, position = 0; index < view->arity; index++) {
        PyObject *key = PyTuple_GetItem(view->context, index), *next_key, *child;
        is_in_order = is_in_order && PyDict_Next(dict, &position, &next_key, &child) &&
                      next_key == key;
        if (!is_in_order) {
            child = key == NULL ? NULL : PyDict_GetItemWithError(dict, key);
        }
        if (push_borrowed(pending, child) < 0) {
            return PyErr_Occurred() ? -1 : 0;
        }
    }
    return 1;
}

/* Whether each meta field of `value` is the very object that `meta` has. */
static bool has_identical_meta(PyObject *meta, PyObject *value)
{
    PyObject *name, *setting;
    for (Py_ssize_t position = 0; PyDict_Next(meta, &position, &name, &setting);) {
        PyObject *found = PyObject_GetAttr(value, name);
        bool is_identical = found == setting;
        Py_XDECREF(found);
        if (!is_identical) {
            return false;
        }
    }
    return true;
}

static int match_dataclass(const Engine *engine, const Plan *plan, PyObject *node,
                           const NodeView *view, PyObject *value, Stack *pending)
{
    PyObject *meta = registered_meta(engine, plan, view);
    if (meta != NULL && has_identical_meta(meta, value)) {
        return fits_unless_failed(push_attributes(pending, value, plan->data));
    }
    if (PyErr_Occurred()) { /* A missing attribute is a mismatch, not an error. */
        if (!PyErr_ExceptionMatches(PyExc_AttributeError)) {
            return -1;
        }
        PyErr_Clear();
    }
    return match_in_python(engine, node, view->kind, value, pending);
}

static int match_node(Plans *plans, PyObject *node, PyObject *value, Stack *pending)
{
    NodeView view;
    const Plan *plan = view_node(plans->engine, node, &view) < 0 ? NULL
                                                                 : plan_for_kind(plans, view.kind);
    if (plan == NULL) {
        return -1;
    }
    bool is_own_type = plan->form > FORM_OTHER && (PyObject *)Py_TYPE(value) == plan->type;
    switch (is_own_type ? plan->form : FORM_OTHER) {
    case FORM_NONE:
        return 1;
    case FORM_DICT:
    case FORM_ORDERED_DICT:
        return match_dict(&view, value, pending);
    case FORM_DATACLASS:
        return match_dataclass(plans->engine, plan, node, &view, value, pending);
    case FORM_LIST:
        if (Py_SIZE(value) == view.arity) {
            return fits_unless_failed(push_list_items(pending, value));
        }
        break;
    case FORM_TUPLE:
    case FORM_NAMEDTUPLE:
        if (Py_SIZE(value) == view.arity) {
            return fits_unless_failed(push_tuple_items(pending, value));
        }
        break;
    default:
        break;
    }
    return match_in_python(plans->engine, node, view.kind, value, pending);
}

static void reverse_from(Stack *stack, Py_ssize_t start)
{
    for (Py_ssize_t low = start, high = stack->size - 1; low < high; low++, high--) {
        PyObject *item = stack->items[low];
        stack->items[low] = stack->items[high];
        stack->items[high] = item;
    }
}

/* `pending` has the values that are still to be matched, the next one on top. */
static PyObject *match_all(Plans *plans, PyObject *nodes, Stack *pending, PyObject *found)
{
    Py_ssize_t count = Py_SIZE(nodes);
    for (Py_ssize_t index = 0; index < count; index++) {
        if (pending->size == 0) {
            return raise_malformed();
        }
        PyObject *node = PyTuple_GetItem(nodes, index);
        PyObject *value = pending->items[--pending->size];
        Py_ssize_t start = pending->size;
        int fits = node == plans->engine->leaf ? fits_unless_failed(PyList_Append(found, value))
                                               : match_node(plans, node, value, pending);
        PyObject *mismatch = fits == 0 ? Py_BuildValue("nO", index, value) : NULL;
        Py_DECREF(value);
        if (fits != 1) {
            return mismatch;
        }
        reverse_from(pending, start);
    }
    return Py_NewRef(found);
}

PyObject *match(const Engine *engine, PyObject *nodes, PyObject *tree)
{
    Plans plans;
    Stack pending;
    plans_init(&plans, engine);
    stack_init(&pending);
    push_borrowed(&pending, tree); /* An empty stack has room. */
    PyObject *found = PyList_New(0);
    PyObject *result = found == NULL ? NULL : match_all(&plans, nodes, &pending, found);
    Py_XDECREF(found);
    stack_clear(&pending);
    plans_clear(&plans);
    return result;
}
