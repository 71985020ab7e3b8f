/* `rebuild`: the tree that nodes and leaves describe. */

#include "kernel.h"

enum { REMEMBERED_KEYS = 64 };

/* One array with a stack at each end. At its start are the leaves that are not yet placed. From
 * its end down are the values that wait for their parent, so that going through the nodes
 * backwards leaves each one's children at `top`, in order. */
typedef struct {
    PyObject **start, **leaves_end, **top, **end;
    bool has_paused_collector;
    PyObject **plain_keys; /* Tuples that `has_plain_keys` has passed, by their addresses. */
} Built;

/* Python 3.11 collects garbage as it allocates, and so would scan a large new tree several times
 * over. For such a tree the collector is paused until any Python code may have to run. */
enum { NODES_WORTH_A_PAUSE = 10000 };

static void resume_collector(Built *built)
{
    if (built->has_paused_collector) {
        built->has_paused_collector = false;
        PyGC_Enable();
    }
}

static bool has_plain_keys(Built *built, PyObject *keys)
{
    PyObject **remembered = &built->plain_keys[mix_address(0, keys) % REMEMBERED_KEYS];
    if (*remembered == keys) {
        return true;
    }
    bool are_plain = PyTuple_CheckExact(keys);
    for (Py_ssize_t index = 0; are_plain && index < Py_SIZE(keys); index++) {
        PyObject *key = PyTuple_GetItem(keys, index);
        are_plain = PyUnicode_CheckExact(key) || PyLong_CheckExact(key);
    }
    *remembered = are_plain ? keys : NULL;
    return are_plain;
}

/* Whether closing the node calls no class, and no `__hash__` or `__eq__` of a key. */
static bool closes_in_c(Built *built, const Plan *plan, const NodeView *view)
{
    if (plan->form == FORM_DICT || plan->form == FORM_ORDERED_DICT) {
        return has_plain_keys(built, view->context);
    }
    return plan->form == FORM_LIST || plan->form == FORM_TUPLE || plan->form == FORM_NONE;
}

static void release(PyObject **items, Py_ssize_t count)
{
    for (Py_ssize_t index = 0; index < count; index++) {
        Py_DECREF(items[index]);
    }
}

static PyObject *build_container(Plans *plans, PyObject *node, Built *built)
{
    NodeView view;
    if (view_node(plans->engine, node, &view) < 0) {
        return NULL;
    }
    if (view.arity > built->end - built->top) {
        return raise_malformed();
    }
    if (built->has_paused_collector) {
        const Plan *plan = plan_for_kind(plans, view.kind);
        if (plan == NULL) {
            return NULL;
        }
        if (!closes_in_c(built, plan, &view)) {
            resume_collector(built);
        }
    }
    PyObject *value = close_node(plans, node, &view, built->top);
    release(built->top, view.arity);
    built->top += view.arity;
    return value;
}

static PyObject *build_all(Plans *plans, PyObject *nodes, Built *built)
{
    PyObject *leaf = plans->engine->leaf;
    for (Py_ssize_t index = Py_SIZE(nodes) - 1; index >= 0; index--) {
        PyObject *node = PyTuple_GetItem(nodes, index);
        PyObject *value;
        if (node == leaf) {
            value = built->leaves_end > built->start ? *--built->leaves_end : raise_malformed();
        } else {
            value = build_container(plans, node, built);
        }
        if (value == NULL) {
            return NULL;
        }
        *--built->top = value;
    }
    return built->end - built->top == 1 ? Py_NewRef(*built->top) : raise_malformed();
}

PyObject *rebuild(const Engine *engine, PyObject *nodes, PyObject *leaves)
{
    Py_ssize_t num_leaves = Py_SIZE(leaves), capacity = num_leaves + Py_SIZE(nodes);
    PyObject **room = PyMem_Malloc((size_t)capacity * sizeof(PyObject *));
    if (room == NULL) {
        return PyErr_NoMemory();
    }
    for (Py_ssize_t index = 0; index < num_leaves; index++) {
        room[index] = Py_NewRef(PyList_GetItem(leaves, index));
    }
    bool has_paused = Py_SIZE(nodes) >= NODES_WORTH_A_PAUSE && PyGC_Disable();
    PyObject *plain_keys[REMEMBERED_KEYS];
    if (has_paused) {
        memset(plain_keys, 0, sizeof(plain_keys));
    }
    PyObject **end = room + capacity;
    Built built = {room, room + num_leaves, end, end, has_paused, plain_keys};
    Plans plans;
    plans_init(&plans, engine);
    PyObject *tree = build_all(&plans, nodes, &built);
    resume_collector(&built);
    release(built.start, built.leaves_end - built.start);
    release(built.top, built.end - built.top);
    plans_clear(&plans);
    PyMem_Free(room);
    return tree;
}
