/* The walks over a live tree: `flatten`, `list_leaves` and `map_leaves`. */

#include "kernel.h"

/* A container whose children are being visited. They are on top of `Opener.values`. */
typedef struct {
    Py_ssize_t start; /* Where its children start. The container itself is the parent's child. */
    Py_ssize_t parent_next; /* Where the parent goes on, just past the container. */
    Py_ssize_t size; /* Its length when it was opened; -1 if that is not checked. */
} Frame;

enum { INLINE_FRAMES = 16, VALUES_BETWEEN_SIGNAL_CHECKS = 1 << 20 };

typedef struct {
    Opener opener;
    PyObject *tree, *is_leaf, *kinds; /* Borrowed from the caller. */
    PyObject *guard; /* The `DepthGuard`, once the walk is deep enough to need one. */
    Py_ssize_t next; /* The index in `Opener.values` of the value to visit next. */
    Py_ssize_t unchecked_values; /* How many were found since the last look for a signal. */
    Py_ssize_t depth, capacity;
    Frame *frames;
    Frame inline_frames[INLINE_FRAMES];
} Walk;

static void walk_init(Walk *walk, const Engine *engine, PyObject *tree, PyObject *is_leaf,
                      PyObject *kinds)
{
    opener_init(&walk->opener, engine);
    push_borrowed(&walk->opener.values, tree); /* An empty stack has room. */
    walk->tree = tree;
    walk->is_leaf = is_leaf;
    walk->kinds = kinds;
    walk->guard = NULL;
    walk->next = walk->depth = walk->unchecked_values = 0;
    walk->capacity = INLINE_FRAMES;
    walk->frames = walk->inline_frames;
}

static void walk_clear(Walk *walk)
{
    if (walk->frames != walk->inline_frames) {
        PyMem_Free(walk->frames);
    }
    Py_XDECREF(walk->guard);
    opener_clear(&walk->opener);
}

static int watch_depth(Walk *walk, PyObject *container)
{
    const Engine *engine = walk->opener.plans.engine;
    if (walk->guard == NULL) {
        walk->guard = PyObject_CallFunctionObjArgs(engine->depth_guard, walk->tree, walk->is_leaf,
                                                   walk->kinds, NULL);
    }
    PyObject *depth = walk->guard == NULL ? NULL : PyLong_FromSsize_t(walk->depth);
    if (depth == NULL) {
        return -1;
    }
    PyObject *result =
        PyObject_CallMethodObjArgs(walk->guard, engine->names.enter, container, depth, NULL);
    Py_DECREF(depth);
    Py_XDECREF(result);
    return result == NULL ? -1 : 0;
}

/* Lets Ctrl-C through. Shared subtrees make a small tree an endless walk that runs no Python. */
static inline int check_signals(Walk *walk, Py_ssize_t new_values)
{
    walk->unchecked_values += new_values;
    if (walk->unchecked_values < VALUES_BETWEEN_SIGNAL_CHECKS) {
        return 0;
    }
    walk->unchecked_values = 0;
    return PyErr_CheckSignals();
}

/* Descends into `container`, whose children have been pushed from `start` on. */
static inline int enter(Walk *walk, PyObject *container, Py_ssize_t start, bool check_size)
{
    Py_ssize_t size = check_size ? PyObject_Size(container) : -1;
    if ((check_size && size < 0) || check_signals(walk, walk->opener.values.size - start) < 0) {
        return -1;
    }
    if (walk->depth == walk->capacity) {
        Frame *frames =
            grow_array(walk->frames, walk->inline_frames, &walk->capacity, sizeof(Frame));
        if (frames == NULL) {
            return -1;
        }
        walk->frames = frames;
    }
    walk->frames[walk->depth++] = (Frame){start, walk->next, size};
    walk->next = start;
    return walk->depth > walk->opener.plans.engine->unwatched_depth ? watch_depth(walk, container)
                                                                    : 0;
}

/* Returns from the innermost container to its parent. */
static inline int leave(Walk *walk)
{
    Frame frame = walk->frames[--walk->depth];
    PyObject *container = walk->opener.values.items[frame.parent_next - 1];
    walk->next = frame.parent_next;
    stack_shrink(&walk->opener.values, frame.start);
    if (frame.size < 0 || PyObject_Size(container) == frame.size) {
        return 0;
    }
    if (!PyErr_Occurred()) {
        PyObject *never = PyObject_CallFunction(walk->opener.plans.engine->raise_resized, "OnOO",
                                                container, frame.size, walk->tree, walk->kinds);
        Py_XDECREF(never);
    }
    return -1;
}

/* 1 if `value` is a leaf, and else 0. */
static inline int counts_as_leaf(Walk *walk, const Plan *plan, PyObject *value)
{
    if (walk->is_leaf != Py_None) {
        PyObject *answer = PyObject_CallFunctionObjArgs(walk->is_leaf, value, NULL);
        int is_true = answer == NULL ? -1 : PyObject_IsTrue(answer);
        Py_XDECREF(answer);
        if (is_true != 0) {
            return is_true;
        }
    }
    return plan->form == FORM_LEAF;
}

/* Adds to the exception being raised the path of the node that would follow `nodes`. */
static void note_place(const Engine *engine, Stack *nodes)
{
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyObject *so_far = tuple_of(nodes->items, nodes->size);
    PyErr_Restore(type, error, traceback);
    if (so_far != NULL) {
        annotate_error(engine->note_place, so_far);
        Py_DECREF(so_far);
    }
}

/* Appends each leaf to the list `leaves`, and pushes each node on `nodes` unless that is NULL. */
static inline int collect(Walk *walk, PyObject *leaves, Stack *nodes)
{
    Opener *opener = &walk->opener;
    const Engine *engine = opener->plans.engine;
    for (;;) {
        if (walk->next == opener->values.size) {
            if (walk->depth == 0) {
                return 0;
            }
            if (leave(walk) < 0) {
                return -1;
            }
            continue;
        }
        PyObject *value = opener->values.items[walk->next++];
        const Plan *plan = plan_for_value(&opener->plans, walk->kinds, value);
        int is_leaf = plan == NULL ? -1 : counts_as_leaf(walk, plan, value);
        if (is_leaf != 0) {
            if (is_leaf < 0 || PyList_Append(leaves, value) < 0 ||
                (nodes != NULL && push_borrowed(nodes, engine->leaf) < 0)) {
                return -1;
            }
            continue;
        }
        PyObject *node = NULL;
        Py_ssize_t start = opener->values.size;
        if (open_value(opener, plan, value, nodes != NULL ? &node : NULL) < 0) {
            if (nodes != NULL) {
                note_place(engine, nodes);
            }
            return -1;
        }
        if ((nodes != NULL && push_new(nodes, node) < 0) ||
            enter(walk, value, start, plan->can_resize) < 0) {
            return -1;
        }
    }
}

static PyObject *collect_leaves(const Engine *engine, PyObject *tree, PyObject *is_leaf,
                                PyObject *kinds, Stack *nodes)
{
    Walk walk;
    walk_init(&walk, engine, tree, is_leaf, kinds);
    PyObject *leaves = PyList_New(0);
    if (leaves != NULL && collect(&walk, leaves, nodes) < 0) {
        Py_CLEAR(leaves);
    }
    walk_clear(&walk);
    return leaves;
}

PyObject *list_leaves(const Engine *engine, PyObject *tree, PyObject *is_leaf, PyObject *kinds)
{
    return collect_leaves(engine, tree, is_leaf, kinds, NULL);
}

PyObject *flatten(const Engine *engine, PyObject *tree, PyObject *is_leaf, PyObject *kinds)
{
    Stack found;
    stack_init(&found);
    PyObject *leaves = collect_leaves(engine, tree, is_leaf, kinds, &found);
    PyObject *nodes = leaves == NULL ? NULL : tuple_of(found.items, found.size);
    PyObject *result = nodes == NULL ? NULL : PyTuple_Pack(2, leaves, nodes);
    Py_XDECREF(nodes);
    Py_XDECREF(leaves);
    stack_clear(&found);
    return result;
}

/* Puts `result` in place of the value that was visited last. It fails if `result` is NULL. */
static inline int replace_visited(Walk *walk, PyObject *result)
{
    if (result == NULL) {
        return -1;
    }
    PyObject **slot = &walk->opener.values.items[walk->next - 1];
    PyObject *visited = *slot;
    *slot = result;
    Py_DECREF(visited);
    return 0;
}

/* Builds the innermost container again from its mapped children. Its node is on top of `nodes`. */
static int close_and_leave(Walk *walk, Stack *nodes)
{
    Opener *opener = &walk->opener;
    PyObject *node = nodes->items[nodes->size - 1];
    Py_ssize_t start = walk->frames[walk->depth - 1].start;
    NodeView view;
    if (view_node(opener->plans.engine, node, &view) < 0) {
        return -1;
    }
    view.arity = opener->values.size - start; /* Never read past the children that are there. */
    PyObject *result = close_node(&opener->plans, node, &view, opener->values.items + start);
    stack_shrink(nodes, nodes->size - 1);
    leave(walk); /* It cannot fail, since a map checks no sizes. */
    return replace_visited(walk, result);
}

/* Replaces each value on the stack by its result, the root last. */
static int map_in_place(Walk *walk, PyObject *function, Stack *open_nodes)
{
    Opener *opener = &walk->opener;
    do {
        if (walk->next == opener->values.size) {
            if (close_and_leave(walk, open_nodes) < 0) {
                return -1;
            }
            continue;
        }
        PyObject *value = opener->values.items[walk->next++];
        const Plan *plan = plan_for_value(&opener->plans, walk->kinds, value);
        if (plan == NULL) {
            return -1;
        }
        if (plan->form == FORM_LEAF) {
            if (replace_visited(walk, PyObject_CallFunctionObjArgs(function, value, NULL)) < 0) {
                return -1;
            }
            continue;
        }
        PyObject *node = NULL;
        Py_ssize_t start = opener->values.size;
        if (open_value(opener, plan, value, &node) < 0 || push_new(open_nodes, node) < 0 ||
            enter(walk, value, start, false) < 0) {
            return -1;
        }
    } while (walk->depth > 0);
    return 0;
}

PyObject *map_leaves(const Engine *engine, PyObject *function, PyObject *tree, PyObject *kinds)
{
    Walk walk;
    Stack open_nodes;
    walk_init(&walk, engine, tree, Py_None, kinds);
    stack_init(&open_nodes);
    PyObject *result = NULL;
    if (map_in_place(&walk, function, &open_nodes) == 0) {
        result = Py_NewRef(walk.opener.values.items[0]);
    }
    stack_clear(&open_nodes);
    walk_clear(&walk);
    return result;
}
