/* Takes one container apart, as `Kind.open` and `Kind.children` do. */

#include "kernel.h"

void opener_init(Opener *opener, const Engine *engine)
{
    plans_init(&opener->plans, engine);
    stack_init(&opener->values);
    stack_init(&opener->parts);
    opener->recent_nodes = NULL;
}

void opener_clear(Opener *opener)
{
    free_recent_nodes(opener->recent_nodes);
    stack_clear(&opener->parts);
    stack_clear(&opener->values);
    plans_clear(&opener->plans);
}

static int set_node(PyObject **node, PyObject *made)
{
    *node = made;
    return made == NULL ? -1 : 0;
}

static int open_in_python(Opener *opener, PyObject *kind, PyObject *value, PyObject **node)
{
    const Engine *engine = opener->plans.engine;
    PyObject *method = node != NULL ? engine->names.open : engine->names.children;
    PyObject *result = PyObject_CallMethodObjArgs(kind, method, value, NULL);
    if (result == NULL) {
        return -1;
    }
    PyObject *children = node != NULL ? PyTuple_GetItem(result, 1) : result;
    int status = children == NULL ? -1 : push_iterated(&opener->values, children);
    if (status == 0 && node != NULL) {
        *node = Py_NewRef(PyTuple_GetItem(result, 0));
    }
    Py_DECREF(result);
    return status;
}

static int open_sequence(Opener *opener, const Plan *plan, PyObject *value, PyObject **node)
{
    Stack *values = &opener->values;
    Py_ssize_t start = values->size;
    if ((plan->form == FORM_LIST ? push_list_items : push_tuple_items)(values, value) < 0) {
        return -1;
    }
    if (node == NULL) {
        return 0;
    }
    NodeView view = {plan->kind, Py_None, Py_None, values->size - start};
    if (view.arity < Py_SIZE(plan->shared_nodes)) {
        return set_node(node, Py_NewRef(PyTuple_GetItem(plan->shared_nodes, view.arity)));
    }
    return set_node(node, new_node(opener->plans.engine, &view));
}

static int use_shared_node(const Plan *plan, PyObject **node)
{
    return node == NULL ? 0 : set_node(node, Py_XNewRef(PyTuple_GetItem(plan->shared_nodes, 0)));
}

static int open_namedtuple(Opener *opener, const Plan *plan, PyObject *value, PyObject **node)
{
    if (Py_SIZE(value) != Py_SIZE(plan->data)) {
        return open_in_python(opener, plan->kind, value, node); /* That raises. */
    }
    return push_tuple_items(&opener->values, value) < 0 ? -1 : use_shared_node(plan, node);
}

static int open_dict(Opener *opener, const Plan *plan, PyObject *dict, PyObject **node)
{
    PyObject *key, *child;
    stack_shrink(&opener->parts, 0);
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, &child);) {
        if (push_borrowed(&opener->values, child) < 0 ||
            (node != NULL && push_borrowed(&opener->parts, key) < 0)) {
            return -1;
        }
    }
    return node == NULL ? 0 : set_node(node, find_dict_node(opener, plan));
}

static int open_sorted_dict(Opener *opener, const Plan *plan, PyObject *dict, PyObject **node)
{
    PyObject *key;
    stack_shrink(&opener->parts, 0);
    for (Py_ssize_t position = 0; PyDict_Next(dict, &position, &key, NULL);) {
        if (!PyUnicode_CheckExact(key)) { /* Other keys may need more than `sorted`. */
            return open_in_python(opener, plan->kind, dict, node);
        }
        if (push_borrowed(&opener->parts, key) < 0) {
            return -1;
        }
    }
    NodeView view;
    PyObject *found = find_dict_node(opener, plan);
    int status = found == NULL ? -1 : view_node(opener->plans.engine, found, &view);
    for (Py_ssize_t index = 0; status == 0 && index < view.arity; index++) {
        key = PyTuple_GetItem(view.context, index);
        status = push_new(&opener->values, PyObject_GetItem(dict, key));
    }
    if (status == 0 && node != NULL) {
        *node = Py_NewRef(found);
    }
    Py_XDECREF(found);
    return status;
}

static int open_ordered_dict(Opener *opener, const Plan *plan, PyObject *dict, PyObject **node)
{
    Stack *keys = &opener->parts;
    stack_shrink(keys, 0);
    int status = push_iterated(keys, dict); /* `PyDict_Next` would miss `move_to_end`. */
    for (Py_ssize_t index = 0; status == 0 && index < keys->size; index++) {
        status = push_new(&opener->values, PyObject_GetItem(dict, keys->items[index]));
    }
    return status < 0 || node == NULL ? status : set_node(node, find_dict_node(opener, plan));
}

int push_attributes(Stack *stack, PyObject *value, PyObject *names)
{
    Py_ssize_t count = Py_SIZE(names);
    for (Py_ssize_t index = 0; index < count; index++) {
        if (push_new(stack, PyObject_GetAttr(value, PyTuple_GetItem(names, index))) < 0) {
            return -1;
        }
    }
    return 0;
}

static int open_dataclass(Opener *opener, const Plan *plan, PyObject *value, PyObject **node)
{
    bool has_own_node = node != NULL && Py_SIZE(plan->meta) > 0;
    stack_shrink(&opener->parts, 0);
    if ((has_own_node && push_attributes(&opener->parts, value, plan->meta) < 0) ||
        push_attributes(&opener->values, value, plan->data) < 0) {
        return -1;
    }
    return has_own_node ? set_node(node, find_dataclass_node(opener, plan))
                        : use_shared_node(plan, node);
}

int open_value(Opener *opener, const Plan *plan, PyObject *value, PyObject **node)
{
    switch (plan->form) {
    case FORM_LIST:
    case FORM_TUPLE:
        return open_sequence(opener, plan, value, node);
    case FORM_DICT:
        return open_dict(opener, plan, value, node);
    case FORM_SORTED_DICT:
        return open_sorted_dict(opener, plan, value, node);
    case FORM_ORDERED_DICT:
        return open_ordered_dict(opener, plan, value, node);
    case FORM_NONE:
        return use_shared_node(plan, node);
    case FORM_NAMEDTUPLE:
        return open_namedtuple(opener, plan, value, node);
    case FORM_DATACLASS:
        return open_dataclass(opener, plan, value, node);
    default:
        return open_in_python(opener, plan->kind, value, node);
    }
}
