/* Finds out how to handle a class or a kind, and remembers that until the call ends. */

#include "kernel.h"

/* The fields of `Shortcut` in `_model/shortcuts.py`. */
enum { FORM, TYPE, NODE_KIND, SHARED_NODES, DATA, META, TAKES_POSITIONS, TAKES_KEYWORDS, FIELDS };

void plans_init(Plans *plans, const Engine *engine)
{
    plans->engine = engine;
    plans->count = 0;
    memset(plans->slots, 0, sizeof(plans->slots));
}

void plans_clear(Plans *plans)
{
    for (int index = 0; index < plans->count; index++) {
        Plan *plan = &plans->plans[index];
        Py_DECREF(plan->key);
        Py_DECREF(plan->kind);
        Py_XDECREF(plan->shortcut);
    }
}

static int read_shortcut(Plan *plan)
{
    PyObject *shortcut = plan->shortcut;
    if (!PyTuple_Check(shortcut) || Py_SIZE(shortcut) != FIELDS) {
        PyErr_SetString(PyExc_TypeError, "the C kernel is out of date; install the package again");
        return -1;
    }
    plan->form = (Form)PyLong_AsLong(PyTuple_GetItem(shortcut, FORM));
    plan->type = PyTuple_GetItem(shortcut, TYPE);
    plan->node_kind = PyTuple_GetItem(shortcut, NODE_KIND);
    plan->shared_nodes = PyTuple_GetItem(shortcut, SHARED_NODES);
    plan->data = PyTuple_GetItem(shortcut, DATA);
    plan->meta = PyTuple_GetItem(shortcut, META);
    plan->takes_positions = PyTuple_GetItem(shortcut, TAKES_POSITIONS) == Py_True;
    plan->takes_keywords = PyTuple_GetItem(shortcut, TAKES_KEYWORDS) == Py_True;
    return 0;
}

/* Fills in all but the key. `kind` is None for the class of a leaf. The plan owns the shortcut. */
static int read_plan(const Engine *engine, PyObject *kind, Plan *plan)
{
    plan->kind = kind;
    plan->form = kind == Py_None ? FORM_LEAF : FORM_OTHER;
    plan->kind_hash = -1;
    plan->shortcut = NULL;
    if (kind == Py_None) {
        return 0;
    }
    PyObject *can_resize = PyObject_GetAttr(kind, engine->names.can_resize);
    plan->can_resize = can_resize == Py_True;
    plan->shortcut = can_resize == NULL ? NULL : PyObject_GetAttr(kind, engine->names.shortcut);
    Py_XDECREF(can_resize);
    if (plan->shortcut != NULL && plan->shortcut != Py_None && read_shortcut(plan) < 0) {
        Py_CLEAR(plan->shortcut);
    }
    return plan->shortcut == NULL ? -1 : 0;
}

int read_common_plans(Engine *engine)
{
    for (int index = 0; index < COMMON_KINDS; index++) {
        Plan *plan = &engine->common_plans[index];
        PyObject *kind = PyTuple_GetItem(engine->common_kinds, index);
        if (kind == NULL || read_plan(engine, kind, plan) < 0) {
            return -1;
        }
        Py_XDECREF(plan->shortcut); /* The kind keeps it. */
    }
    return 0;
}

static int find_plan(const Engine *engine, PyObject *kind, Plan *plan)
{
    for (int index = 0; index < COMMON_KINDS; index++) {
        if (engine->common_plans[index].kind == kind) {
            *plan = engine->common_plans[index];
            Py_INCREF(plan->shortcut);
            return 0;
        }
    }
    return read_plan(engine, kind, plan);
}

static Plan *add_plan(Plans *plans, PyObject *key, PyObject *kind)
{
    if (plans->count == MOST_PLANS) {
        plans_clear(plans);
        plans_init(plans, plans->engine);
    }
    Plan *plan = &plans->plans[plans->count];
    if (find_plan(plans->engine, kind, plan) < 0) {
        return NULL;
    }
    plans->count++;
    Py_INCREF(kind);
    plan->key = Py_NewRef(key);
    return *plan_slot(plans, key) = plan;
}

Plan *add_plan_for_kind(Plans *plans, PyObject *kind)
{
    return add_plan(plans, kind, kind);
}

static PyObject *find_kind(const Engine *engine, PyObject *kinds, PyObject *type)
{
    PyObject *kind = PyDict_GetItemWithError(kinds, type);
    if (kind != NULL || PyErr_Occurred()) {
        return Py_XNewRef(kind);
    }
    return PyObject_CallFunctionObjArgs(engine->find_kind, kinds, type, NULL);
}

Plan *add_plan_for_type(Plans *plans, PyObject *kinds, PyObject *type)
{
    Py_INCREF(type); /* A metaclass's `__hash__` could give the value another class. */
    PyObject *kind = find_kind(plans->engine, kinds, type);
    Plan *plan = kind == NULL ? NULL : add_plan(plans, type, kind);
    Py_XDECREF(kind);
    Py_DECREF(type);
    /* A metaclass can make its class equal to `list`, and so get the kind of lists. */
    if (plan != NULL && plan->form > FORM_OTHER && plan->type != plan->key) {
        plan->form = FORM_OTHER;
    }
    return plan;
}
