/* Reads and makes instances of the Python class `Node`, straight through its `__slots__`. */

#include "kernel.h"

#include <structmember.h>

static int find_slot(PyObject *type, const char *name, Py_ssize_t *offset)
{
    const PyMemberDef *member = PyType_GetSlot((PyTypeObject *)type, Py_tp_members);
    for (; member != NULL && member->name != NULL; member++) {
        if (member->type == T_OBJECT_EX && strcmp(member->name, name) == 0) {
            *offset = member->offset;
            return 0;
        }
    }
    PyErr_Format(PyExc_TypeError, "%R has no slot '%s'", type, name);
    return -1;
}

int find_node_slots(Engine *engine)
{
    PyObject *type = engine->node_type;
    if (!PyType_Check(type)) {
        PyErr_SetString(PyExc_TypeError, "node_type must be a class");
        return -1;
    }
    bool has_failed = find_slot(type, "kind", &engine->kind_offset) < 0 ||
                      find_slot(type, "arity", &engine->arity_offset) < 0 ||
                      find_slot(type, "context", &engine->context_offset) < 0 ||
                      find_slot(type, "detail", &engine->detail_offset) < 0;
    return has_failed ? -1 : 0;
}

/* The engine makes no such nodes, but a damaged pickle or a direct call of `TreeSpec` can. */
PyObject *raise_malformed(void)
{
    PyErr_SetString(PyExc_ValueError, "the nodes of the treespec do not form a tree");
    return NULL;
}

PyObject *new_node(const Engine *engine, const NodeView *view)
{
    PyObject *arity = PyLong_FromSsize_t(view->arity);
    PyObject *node = arity ? PyType_GenericAlloc((PyTypeObject *)engine->node_type, 0) : NULL;
    if (node == NULL) {
        Py_XDECREF(arity);
        return NULL;
    }
    SLOT(node, engine->arity_offset) = arity;
    SLOT(node, engine->kind_offset) = Py_NewRef(view->kind);
    SLOT(node, engine->context_offset) = Py_NewRef(view->context);
    SLOT(node, engine->detail_offset) = Py_NewRef(view->detail);
    return node;
}
