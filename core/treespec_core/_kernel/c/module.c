/* The module `_speedups`: its state, and the checks of its functions' arguments. */

#include "kernel.h"

void annotate_error(PyObject *add_note, PyObject *argument)
{
    if (!PyErr_ExceptionMatches(PyExc_Exception)) {
        return;
    }
    PyObject *type, *error, *traceback;
    PyErr_Fetch(&type, &error, &traceback);
    PyErr_NormalizeException(&type, &error, &traceback);
    PyObject *result = PyObject_CallFunctionObjArgs(add_note, error, argument, NULL);
    Py_XDECREF(result);
    PyErr_Restore(type, error, traceback);
}

static bool has_type(PyObject *argument, char letter)
{
    switch (letter) {
    case 'd':
        return PyDict_CheckExact(argument);
    case 'l':
        return PyList_CheckExact(argument);
    case 't':
        return PyTuple_CheckExact(argument);
    default:
        return true;
    }
}

/* The module's state, if the arguments fit `types`. That has a letter for each: `d`, `l` or `t`
 * for a dict, a list or a tuple, and `o` for any object. */
static const Engine *check_call(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                                const char *types)
{
    const Engine *engine = PyModule_GetState(module);
    bool fits = engine->is_connected && (size_t)count == strlen(types);
    for (Py_ssize_t index = 0; fits && index < count; index++) {
        fits = has_type(arguments[index], types[index]);
    }
    if (!fits) {
        PyErr_SetString(PyExc_TypeError, engine->is_connected ? "wrong arguments for the C kernel"
                                                              : "the C kernel is not connected");
        return NULL;
    }
    return engine;
}

/* A callback may call the kernel again, and Python's recursion limit does not count the C stack
 * that each call takes. So the kernel counts it, in kilobytes. Inner calls are left to the pure
 * kernel, and about 500 of them are an error, which Python's default limit comes before. */
enum { KB_OF_C_CALL = 5, KB_OF_PURE_CALL = 1, MOST_KB_FOR_C_CALLS = 80, MOST_KB = 580 };

#ifdef _MSC_VER
static __declspec(thread) int kb_in_use;
#else
static _Thread_local int kb_in_use;
#endif

static PyObject *call_pure_kernel(const char *name, PyObject *const *arguments, Py_ssize_t count)
{
    PyObject *pure = PyImport_ImportModule("treespec_core._kernel.pure");
    PyObject *function = pure == NULL ? NULL : PyObject_GetAttrString(pure, name);
    PyObject *tuple = function == NULL ? NULL : tuple_of((PyObject **)arguments, count);
    PyObject *result = tuple == NULL ? NULL : PyObject_Call(function, tuple, NULL);
    Py_XDECREF(tuple);
    Py_XDECREF(function);
    Py_XDECREF(pure);
    return result;
}

/* Each function: its name, the types of its arguments `a`, what it is called with, and whether the
 * pure kernel gives the same result. */
#define FOR_EACH_FUNCTION(X) \
    X(flatten, "ood", (engine, a[0], a[1], a[2]), true) \
    X(list_leaves, "ood", (engine, a[0], a[1], a[2]), true) \
    X(map_leaves, "ood", (engine, a[0], a[1], a[2]), true) \
    X(rebuild, "tl", (engine, a[0], a[1]), true) \
    X(match, "to", (engine, a[0], a[1]), true) \
    X(call_each, "ol", (a[0], a[1]), true) \
    X(nodes_equal, "tt", (engine, a[0], a[1]), true) \
    X(hash_nodes, "t", (engine, a[0]), false)

#define DEFINE_FUNCTION(name, types, call_arguments, is_same_in_python) \
    static PyObject *module_##name(PyObject *module, PyObject *const *a, Py_ssize_t count) \
    { \
        const Engine *engine = check_call(module, a, count, types); \
        if (engine == NULL) { \
            return NULL; \
        } \
        if (kb_in_use >= MOST_KB) { \
            return PyErr_Format(PyExc_RecursionError, \
                                "maximum recursion depth exceeded in callbacks of the engine"); \
        } \
        bool runs_in_c = kb_in_use < MOST_KB_FOR_C_CALLS || !is_same_in_python; \
        int kb = runs_in_c ? KB_OF_C_CALL : KB_OF_PURE_CALL; \
        kb_in_use += kb; \
        PyObject *result = runs_in_c ? name call_arguments : call_pure_kernel(#name, a, count); \
        kb_in_use -= kb; \
        return result; \
    }
FOR_EACH_FUNCTION(DEFINE_FUNCTION)

static int clear_state(PyObject *module)
{
    Engine *engine = PyModule_GetState(module);
    engine->is_connected = false;
    free_recent_nodes(engine->recent_dicts);
    engine->recent_dicts = NULL;
#define CLEAR_CONNECTED(name) Py_CLEAR(engine->name);
#define CLEAR_NAME(name) Py_CLEAR(engine->names.name);
    FOR_EACH_CONNECTED(CLEAR_CONNECTED)
    FOR_EACH_NAME(CLEAR_NAME)
    return 0;
}

static int visit_state(PyObject *module, visitproc visit, void *arg)
{
    Engine *engine = PyModule_GetState(module);
#define VISIT_CONNECTED(name) Py_VISIT(engine->name);
    FOR_EACH_CONNECTED(VISIT_CONNECTED)
    return 0;
}

static void free_state(void *module)
{
    clear_state(module);
}

static PyObject *module_connect(PyObject *module, PyObject *arguments, PyObject *keywords)
{
    Engine *engine = PyModule_GetState(module);
    if (!PyArg_ParseTuple(arguments, "n", &engine->unwatched_depth)) {
        return NULL;
    }
    clear_state(module);
#define TAKE_CONNECTED(name) \
    if ((engine->name = PyMapping_GetItemString(keywords, #name)) == NULL) { \
        return NULL; \
    }
#define INTERN_NAME(name) \
    if ((engine->names.name = PyUnicode_InternFromString(#name)) == NULL) { \
        return NULL; \
    }
    FOR_EACH_CONNECTED(TAKE_CONNECTED)
    FOR_EACH_NAME(INTERN_NAME)
    if ((engine->recent_dicts = PyMem_Calloc(RECENT_NODES, sizeof(PyObject *))) == NULL) {
        return PyErr_NoMemory();
    }
    engine->is_connected = find_node_slots(engine) == 0 && read_common_plans(engine) == 0;
    return engine->is_connected ? Py_NewRef(Py_None) : NULL;
}

#define AS_METHOD(function) ((PyCFunction)(void (*)(void))(function))
#define LIST_FUNCTION(name, ...) \
    {#name, AS_METHOD(module_##name), METH_FASTCALL, NULL},

static PyMethodDef functions[] = {
    FOR_EACH_FUNCTION(LIST_FUNCTION)
    {"connect", AS_METHOD(module_connect), METH_VARARGS | METH_KEYWORDS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    .m_name = "treespec_core._kernel._speedups",
    .m_doc = "The loops of treespec_core._kernel.pure, in C.",
    .m_size = sizeof(Engine),
    .m_methods = functions,
    .m_traverse = visit_state,
    .m_clear = clear_state,
    .m_free = free_state,
};

PyMODINIT_FUNC PyInit__speedups(void)
{
    return PyModuleDef_Init(&definition);
}
