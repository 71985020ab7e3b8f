/* `nodes_equal` and `hash_nodes`. */

#include "kernel.h"

/* What `Node.__eq__` gives. */
static int node_equals(const Engine *engine, PyObject *node, PyObject *other)
{
    NodeView view, other_view;
    if (view_node(engine, node, &view) < 0 || view_node(engine, other, &other_view) < 0) {
        return -1;
    }
    if (view.arity != other_view.arity) {
        return 0;
    }
    if (view.kind == other_view.kind) {
        int is_equal = PyObject_RichCompareBool(view.context, other_view.context, Py_EQ);
        if (is_equal >= 0 || !PyErr_ExceptionMatches(PyExc_RecursionError)) {
            return is_equal;
        }
        PyErr_Clear(); /* The method can compare contexts of any depth. */
    }
    return PyObject_RichCompareBool(node, other, Py_EQ);
}

PyObject *nodes_equal(const Engine *engine, PyObject *nodes, PyObject *others)
{
    Py_ssize_t count = Py_SIZE(nodes);
    int is_equal = count == Py_SIZE(others);
    for (Py_ssize_t index = 0; is_equal == 1 && index < count; index++) {
        PyObject *node = PyTuple_GetItem(nodes, index), *other = PyTuple_GetItem(others, index);
        is_equal = node == other ? 1 : node_equals(engine, node, other);
    }
    return is_equal < 0 ? NULL : PyBool_FromLong(is_equal);
}

/* The hash of what `Kind.hash_part` gives. */
static Py_hash_t hash_part(const Engine *engine, const Plan *plan, PyObject *node,
                           const NodeView *view)
{
    if (plan->form == FORM_DICT || plan->form == FORM_ORDERED_DICT) {
        return PyObject_Hash(view->context);
    }
    if (plan->form != FORM_OTHER) {
        return view->arity;
    }
    PyObject *part = PyObject_CallMethodObjArgs(view->kind, engine->names.hash_part, node, NULL);
    Py_hash_t hash = part == NULL ? -1 : PyObject_Hash(part);
    Py_XDECREF(part);
    return hash;
}

static uint64_t mix(uint64_t hash, Py_hash_t part)
{
    hash = (hash ^ (uint64_t)part) * GOLDEN_RATIO;
    return hash ^ (hash >> 29);
}

static int mix_node(Plans *plans, PyObject *node, uint64_t *hash)
{
    NodeView view;
    Plan *plan = view_node(plans->engine, node, &view) < 0 ? NULL : plan_for_kind(plans, view.kind);
    if (plan == NULL) {
        return -1;
    }
    if (plan->kind_hash == -1 && (plan->kind_hash = PyObject_Hash(view.kind)) == -1) {
        return -1;
    }
    Py_hash_t part = hash_part(plans->engine, plan, node, &view);
    *hash = mix(mix(*hash, plan->kind_hash), part);
    return part == -1 ? -1 : 0;
}

PyObject *hash_nodes(const Engine *engine, PyObject *nodes)
{
    Plans plans;
    plans_init(&plans, engine);
    uint64_t hash = 0;
    int status = 0;
    Py_ssize_t count = Py_SIZE(nodes);
    for (Py_ssize_t index = 0; status == 0 && index < count; index++) {
        PyObject *node = PyTuple_GetItem(nodes, index);
        if (node == engine->leaf) {
            hash = mix(hash, 1);
        } else {
            status = mix_node(&plans, node, &hash);
        }
    }
    plans_clear(&plans);
    return status < 0 ? NULL : PyLong_FromSsize_t((Py_ssize_t)hash);
}
