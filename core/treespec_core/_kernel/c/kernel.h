/* What the files of the C kernel share. `../pure.py` has the same loops in Python.
 *
 * The kernel handles a few kinds of node itself, and calls the kind's Python methods for all
 * others. No loop recurses. Any call into Python may change the tree, so the children of a
 * container are first copied to a stack, which owns a reference to each.
 *
 * A function that returns an object gives a new reference, or NULL with an exception set. One that
 * returns an int gives -1 with an exception set.
 */

#ifndef TREESPEC_KERNEL_H
#define TREESPEC_KERNEL_H

#define Py_LIMITED_API 0x030B0000
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "stack.h"

/* The values of `Form` in `_model/shortcuts.py`, after the two that only this side needs. */
typedef enum {
    FORM_LEAF = -2,
    FORM_OTHER,
    FORM_LIST,
    FORM_TUPLE,
    FORM_DICT,
    FORM_SORTED_DICT,
    FORM_ORDERED_DICT,
    FORM_NONE,
    FORM_NAMEDTUPLE,
    FORM_DATACLASS,
} Form;

/* How to handle one class or one kind: its `Shortcut`, read once for each call of the kernel. */
typedef struct {
    PyObject *key; /* The class or the kind. */
    PyObject *kind;
    PyObject *shortcut;
    Form form;
    bool can_resize;
    Py_hash_t kind_hash; /* -1 until it is needed. */
    /* Borrowed from `shortcut`, and set only if there is one. */
    PyObject *type, *node_kind, *shared_nodes, *data, *meta;
    bool takes_positions, takes_keywords;
} Plan;

enum { COMMON_KINDS = 3, RECENT_NODES = 128 };

/* module.c */

/* The Python objects that `connect` is given, and the names of the attributes that are read. */
#define FOR_EACH_CONNECTED(X) \
    X(node_type) X(leaf) X(find_kind) X(depth_guard) X(note_place) X(note_rebuilding) \
    X(raise_resized) X(common_kinds)
#define FOR_EACH_NAME(X) \
    X(can_resize) X(children) X(close) X(enter) X(fields) X(hash_part) X(match) X(meta) \
    X(open) X(shortcut)

#define DECLARE_OBJECT(name) PyObject *name;

/* The state of the module. */
typedef struct {
    FOR_EACH_CONNECTED(DECLARE_OBJECT)
    struct {
        FOR_EACH_NAME(DECLARE_OBJECT)
    } names;
    bool is_connected;
    Py_ssize_t unwatched_depth;
    /* Where a `Node` has each of its slots. */
    Py_ssize_t kind_offset, arity_offset, context_offset, detail_offset;
    /* The plans for lists, tuples and dicts, which every call would read again otherwise. They
     * borrow from `common_kinds`. */
    Plan common_plans[COMMON_KINDS];
    /* Like `Opener.recent_nodes`, but kept between calls. It has only small dicts with string
     * keys, so it keeps nothing else of a tree alive. */
    PyObject **recent_dicts;
} Engine;

/* Calls `add_note(error, argument)` for the exception being raised. */
void annotate_error(PyObject *add_note, PyObject *argument);

/* nodes.c */

/* The slots of a `Node`, borrowed from it. */
typedef struct {
    PyObject *kind, *context, *detail;
    Py_ssize_t arity;
} NodeView;

int find_node_slots(Engine *engine);
PyObject *new_node(const Engine *engine, const NodeView *view);
PyObject *raise_malformed(void);

#define SLOT(node, offset) (*(PyObject **)((char *)(node) + (offset)))

static inline int view_node(const Engine *engine, PyObject *node, NodeView *view)
{
    if (PyObject_TypeCheck(node, (PyTypeObject *)engine->node_type)) {
        PyObject *arity = SLOT(node, engine->arity_offset);
        view->kind = SLOT(node, engine->kind_offset);
        view->context = SLOT(node, engine->context_offset);
        view->detail = SLOT(node, engine->detail_offset);
        view->arity = arity == NULL ? -1 : PyLong_AsSsize_t(arity);
        if (view->arity >= 0 && view->kind && view->context && view->detail) {
            return 0;
        }
    }
    raise_malformed();
    return -1;
}

/* plans.c */

enum { MOST_PLANS = 32, PLAN_SLOTS = 2 * MOST_PLANS };

/* A hash table by the key's address. A plan stays valid until the next lookup. */
typedef struct {
    const Engine *engine;
    int count;
    Plan *slots[PLAN_SLOTS];
    Plan plans[MOST_PLANS];
} Plans;

int read_common_plans(Engine *engine);
void plans_init(Plans *plans, const Engine *engine);
void plans_clear(Plans *plans);
Plan *add_plan_for_kind(Plans *plans, PyObject *kind);
Plan *add_plan_for_type(Plans *plans, PyObject *kinds, PyObject *type);

/* 2**64 divided by the golden ratio. Multiplying by it spreads bits well. */
#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

static inline size_t mix_address(size_t hash, const void *address)
{
    return (size_t)(((uint64_t)(hash ^ (uintptr_t)address) * GOLDEN_RATIO) >> 32);
}

/* The slot that has the plan for `key`, or else the empty one where it belongs. */
static inline Plan **plan_slot(Plans *plans, PyObject *key)
{
    size_t index = mix_address(0, key) % PLAN_SLOTS;
    while (plans->slots[index] != NULL && plans->slots[index]->key != key) {
        index = (index + 1) % PLAN_SLOTS;
    }
    return &plans->slots[index];
}

static inline Plan *plan_for_kind(Plans *plans, PyObject *kind)
{
    Plan *plan = *plan_slot(plans, kind);
    return plan != NULL ? plan : add_plan_for_kind(plans, kind);
}

static inline Plan *plan_for_value(Plans *plans, PyObject *kinds, PyObject *value)
{
    PyObject *type = (PyObject *)Py_TYPE(value);
    Plan *plan = *plan_slot(plans, type);
    return plan != NULL ? plan : add_plan_for_type(plans, kinds, type);
}

/* open.c */

/* Takes containers apart. */
typedef struct {
    Plans plans;
    Stack values; /* The children of every container that is open. */
    Stack parts; /* What the next node is made from: a dict's keys, or a dataclass's meta values. */
    /* Nodes by the addresses of their parts, to be used again: a model repeats a few layers.
     * It has `RECENT_NODES` slots, and is allocated when it is first needed. */
    PyObject **recent_nodes;
} Opener;

void opener_init(Opener *opener, const Engine *engine);
void opener_clear(Opener *opener);
/* Pushes the children of `value` on `values`, and sets `*node` unless `node` is NULL. */
int open_value(Opener *opener, const Plan *plan, PyObject *value, PyObject **node);
int push_attributes(Stack *stack, PyObject *value, PyObject *names);

/* recent.c */

/* Each gives the node for `opener->parts`: a recent one if that has the very same parts. */
PyObject *find_dict_node(Opener *opener, const Plan *plan);
PyObject *find_dataclass_node(Opener *opener, const Plan *plan);
void free_recent_nodes(PyObject **table);

/* close.c */

/* The value that `node` describes. It borrows `children`, of which there are `view->arity`. */
PyObject *close_node(Plans *plans, PyObject *node, const NodeView *view, PyObject **children);
/* Sets each of `keys` to its item of `values`, or to None if `values` is NULL. It takes over
 * `dict`, which may be NULL, and gives it back. */
PyObject *with_items(PyObject *dict, PyObject *keys, PyObject **values, Py_ssize_t count);
/* The meta values of a dataclass's node, borrowed. NULL, without an exception, if the node was
 * loaded with other children than the class is registered with. */
PyObject *registered_meta(const Engine *engine, const Plan *plan, const NodeView *view);

/* The functions of the module, in walk.c, rebuild.c, match.c, call.c and compare.c. */

PyObject *flatten(const Engine *engine, PyObject *tree, PyObject *is_leaf, PyObject *kinds);
PyObject *list_leaves(const Engine *engine, PyObject *tree, PyObject *is_leaf, PyObject *kinds);
PyObject *map_leaves(const Engine *engine, PyObject *function, PyObject *tree, PyObject *kinds);
PyObject *rebuild(const Engine *engine, PyObject *nodes, PyObject *leaves);
PyObject *match(const Engine *engine, PyObject *nodes, PyObject *tree);
PyObject *call_each(PyObject *function, PyObject *columns);
PyObject *nodes_equal(const Engine *engine, PyObject *nodes, PyObject *others);
PyObject *hash_nodes(const Engine *engine, PyObject *nodes);

#endif
