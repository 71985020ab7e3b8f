/* Puts one container together, as `Kind.close` does. */

#include "kernel.h"

static PyObject *close_in_python(const Engine *engine, PyObject *node, const NodeView *view,
                                 PyObject **children)
{
    PyObject *list = list_of(children, view->arity);
    if (list == NULL) {
        return NULL;
    }
    PyObject *value = PyObject_CallMethodObjArgs(view->kind, engine->names.close, node, list, NULL);
    Py_DECREF(list);
    return value;
}

PyObject *with_items(PyObject *dict, PyObject *keys, PyObject **values, Py_ssize_t count)
{
    for (Py_ssize_t index = 0; dict != NULL && index < count; index++) {
        PyObject *key = PyTuple_GetItem(keys, index);
        if (key == NULL || PyDict_SetItem(dict, key, values ? values[index] : Py_None) < 0) {
            Py_CLEAR(dict);
        }
    }
    return dict;
}

static PyObject *close_dict(const NodeView *view, PyObject **children)
{
    PyObject *dict = PyDict_New();
    if (view->detail != Py_None) { /* The keys were sorted. This restores their own order. */
        dict = with_items(dict, view->detail, NULL, view->arity);
    }
    return with_items(dict, view->context, children, view->arity);
}

static PyObject *close_ordered_dict(const Plan *plan, const NodeView *view, PyObject **children)
{
    PyObject *dict = PyObject_CallNoArgs(plan->type);
    for (Py_ssize_t index = 0; dict != NULL && index < view->arity; index++) {
        PyObject *key = PyTuple_GetItem(view->context, index);
        if (key == NULL || PyObject_SetItem(dict, key, children[index]) < 0) {
            Py_CLEAR(dict);
        }
    }
    return dict;
}

/* Calls `type` with `count` positional arguments. `keywords` may be NULL. */
static PyObject *call_class(PyObject *type, PyObject **items, Py_ssize_t count, PyObject *keywords)
{
    PyObject *arguments = tuple_of(items, count);
    PyObject *value = arguments == NULL ? NULL : PyObject_Call(type, arguments, keywords);
    Py_XDECREF(arguments);
    return value;
}

static PyObject *call_with_keywords(const Plan *plan, const NodeView *view, PyObject **children,
                                    PyObject *meta)
{
    PyObject *value = NULL;
    PyObject *keywords = with_items(PyDict_New(), plan->data, children, view->arity);
    if (keywords != NULL && PyDict_Update(keywords, meta) == 0) {
        value = call_class(plan->type, NULL, 0, keywords);
    }
    Py_XDECREF(keywords);
    return value;
}

PyObject *registered_meta(const Engine *engine, const Plan *plan, const NodeView *view)
{
    if (!PyDict_CheckExact(view->context) ||
        PyDict_GetItem(view->context, engine->names.fields) != plan->data) {
        return NULL;
    }
    PyObject *meta = PyDict_GetItem(view->context, engine->names.meta);
    return meta != NULL && PyDict_CheckExact(meta) ? meta : NULL;
}

static PyObject *close_dataclass(const Engine *engine, const Plan *plan, PyObject *node,
                                 const NodeView *view, PyObject **children)
{
    PyObject *meta = plan->takes_keywords ? registered_meta(engine, plan, view) : NULL;
    if (meta == NULL) {
        return close_in_python(engine, node, view, children);
    }
    PyObject *value =
        plan->takes_positions
            ? call_class(plan->type, children, view->arity, PyDict_Size(meta) > 0 ? meta : NULL)
            : call_with_keywords(plan, view, children, meta);
    if (value == NULL) {
        annotate_error(engine->note_rebuilding, plan->type);
    }
    return value;
}

PyObject *close_node(Plans *plans, PyObject *node, const NodeView *view, PyObject **children)
{
    const Plan *plan = plan_for_kind(plans, view->kind);
    if (plan == NULL) {
        return NULL;
    }
    switch (plan->form) {
    case FORM_LIST:
        return list_of(children, view->arity);
    case FORM_TUPLE:
        return tuple_of(children, view->arity);
    case FORM_DICT:
        return close_dict(view, children);
    case FORM_ORDERED_DICT:
        return close_ordered_dict(plan, view, children);
    case FORM_NONE:
        return Py_NewRef(Py_None);
    case FORM_NAMEDTUPLE:
        return call_class(plan->type, children, view->arity, NULL);
    case FORM_DATACLASS:
        return close_dataclass(plans->engine, plan, node, view, children);
    default:
        return close_in_python(plans->engine, node, view, children);
    }
}
