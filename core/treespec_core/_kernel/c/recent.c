/* Makes the nodes of dicts and of dataclasses with meta fields, or finds equal ones to use again.
 *
 * A table has one slot for each hash of the parts' addresses, and a new node replaces the old.
 */

#include "kernel.h"

enum { MOST_KEYS_KEPT = 32 };

void free_recent_nodes(PyObject **table)
{
    for (int index = 0; table != NULL && index < RECENT_NODES; index++) {
        Py_XDECREF(table[index]);
    }
    PyMem_Free(table);
}

static PyObject **find_slot(Opener *opener, const Plan *plan)
{
    const Stack *parts = &opener->parts;
    bool may_outlive_call = plan->form != FORM_DATACLASS && parts->size <= MOST_KEYS_KEPT;
    size_t hash = mix_address(0, plan->kind);
    for (Py_ssize_t index = 0; index < parts->size; index++) {
        hash = mix_address(hash, parts->items[index]);
        may_outlive_call &= PyUnicode_CheckExact(parts->items[index]);
    }
    if (may_outlive_call) {
        return &opener->plans.engine->recent_dicts[hash % RECENT_NODES];
    }
    if (opener->recent_nodes == NULL &&
        (opener->recent_nodes = PyMem_Calloc(RECENT_NODES, sizeof(PyObject *))) == NULL) {
        PyErr_NoMemory();
        return NULL;
    }
    return &opener->recent_nodes[hash % RECENT_NODES];
}

/* Whether `slot` has a node of the plan's kind. If so, `view` is set to it. */
static bool has_kind(const Engine *engine, PyObject **slot, const Plan *plan, NodeView *view)
{
    return *slot != NULL && view_node(engine, *slot, view) == 0 && view->kind == plan->node_kind;
}

/* Gives a new node, which it also keeps in `slot`. It takes over `view->context`, or fails if
 * that is NULL. */
static PyObject *add_node(const Engine *engine, PyObject **slot, const NodeView *view)
{
    PyObject *node = view->context == NULL ? NULL : new_node(engine, view);
    Py_XDECREF(view->context);
    PyObject *replaced = *slot;
    *slot = Py_XNewRef(node);
    Py_XDECREF(replaced);
    return node;
}

static bool has_keys(const NodeView *view, bool is_sorted, const Stack *keys)
{
    PyObject *inserted = is_sorted ? view->detail : view->context;
    bool is_same = view->arity == keys->size && is_sorted == (view->detail != Py_None);
    for (Py_ssize_t index = 0; is_same && index < keys->size; index++) {
        is_same = PyTuple_GetItem(inserted, index) == keys->items[index];
    }
    return is_same;
}

static PyObject *sorted_tuple_of(const Stack *keys)
{
    PyObject *list = list_of(keys->items, keys->size);
    PyObject *tuple = list != NULL && PyList_Sort(list) == 0 ? PyList_AsTuple(list) : NULL;
    Py_XDECREF(list);
    return tuple;
}

PyObject *find_dict_node(Opener *opener, const Plan *plan)
{
    const Engine *engine = opener->plans.engine;
    const Stack *keys = &opener->parts;
    bool is_sorted = plan->form == FORM_SORTED_DICT;
    NodeView view;
    PyObject **slot = find_slot(opener, plan);
    if (slot == NULL) {
        return NULL;
    }
    if (has_kind(engine, slot, plan, &view) && has_keys(&view, is_sorted, keys)) {
        return Py_NewRef(*slot);
    }
    PyObject *inserted = tuple_of(keys->items, keys->size);
    PyObject *context = is_sorted && inserted ? sorted_tuple_of(keys) : Py_XNewRef(inserted);
    view = (NodeView){plan->node_kind, context, is_sorted ? inserted : Py_None, keys->size};
    PyObject *node = add_node(engine, slot, &view);
    Py_XDECREF(inserted);
    return node;
}

static bool has_meta_values(PyObject *meta, const Stack *values)
{
    PyObject *value;
    bool is_same = meta != NULL;
    for (Py_ssize_t index = 0, position = 0; is_same && index < values->size; index++) {
        is_same = PyDict_Next(meta, &position, NULL, &value) && value == values->items[index];
    }
    return is_same;
}

PyObject *find_dataclass_node(Opener *opener, const Plan *plan)
{
    const Engine *engine = opener->plans.engine;
    const Stack *values = &opener->parts;
    NodeView view;
    PyObject **slot = find_slot(opener, plan);
    if (slot == NULL) {
        return NULL;
    }
    if (has_kind(engine, slot, plan, &view) &&
        has_meta_values(registered_meta(engine, plan, &view), values)) {
        return Py_NewRef(*slot);
    }
    PyObject *meta = with_items(PyDict_New(), plan->meta, values->items, values->size);
    PyObject *context = meta == NULL ? NULL : PyDict_New();
    if (context != NULL && (PyDict_SetItem(context, engine->names.fields, plan->data) < 0 ||
                            PyDict_SetItem(context, engine->names.meta, meta) < 0)) {
        Py_CLEAR(context);
    }
    Py_XDECREF(meta);
    view = (NodeView){plan->node_kind, context, Py_None, Py_SIZE(plan->data)};
    return add_node(engine, slot, &view);
}
