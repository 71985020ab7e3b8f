/* A growing array of objects that owns a reference to each. Pushing runs no Python code. */

#ifndef TREESPEC_STACK_H
#define TREESPEC_STACK_H

enum { STACK_INLINE_ITEMS = 32 };

typedef struct {
    PyObject **items; /* `inline_items`, until those are too few. */
    Py_ssize_t size, capacity;
    PyObject *inline_items[STACK_INLINE_ITEMS];
} Stack;

/* Doubles the capacity of an array that starts out in `inline_items`, and gives its new address. */
void *grow_array(void *items, const void *inline_items, Py_ssize_t *capacity, size_t item_size);
int stack_grow(Stack *stack);
void stack_clear(Stack *stack);
/* Each pushes all items in order. The first two must be given their type, or a subclass. */
int push_list_items(Stack *stack, PyObject *list);
int push_tuple_items(Stack *stack, PyObject *tuple);
int push_iterated(Stack *stack, PyObject *iterable);

PyObject *tuple_of(PyObject **items, Py_ssize_t count);
PyObject *list_of(PyObject **items, Py_ssize_t count);

static inline void stack_init(Stack *stack)
{
    stack->items = stack->inline_items;
    stack->size = 0;
    stack->capacity = STACK_INLINE_ITEMS;
}

/* Takes over the reference to `item`, also when it fails. It fails if `item` is NULL. */
static inline int push_new(Stack *stack, PyObject *item)
{
    if (item == NULL || (stack->size == stack->capacity && stack_grow(stack) < 0)) {
        Py_XDECREF(item);
        return -1;
    }
    stack->items[stack->size++] = item;
    return 0;
}

static inline int push_borrowed(Stack *stack, PyObject *item)
{
    Py_XINCREF(item);
    return push_new(stack, item);
}

/* Drops items until `size` are left. */
static inline void stack_shrink(Stack *stack, Py_ssize_t size)
{
    while (stack->size > size) {
        PyObject *item = stack->items[--stack->size];
        Py_DECREF(item);
    }
}

#endif
