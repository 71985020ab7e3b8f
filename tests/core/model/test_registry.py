import asyncio

import treespec_core as pytree

TREE = {"b": "inserted first", "a": "sorted first"}


def test_overlapping_order_blocks_end_in_insertion_order():
    seen = []

    async def flatten_sorted(turns):
        with pytree.dict_insertion_ordered(False):
            for _ in range(turns):
                await asyncio.sleep(0)
            seen.append(pytree.tree_leaves(TREE)[0])

    async def main():
        await asyncio.gather(flatten_sorted(1), flatten_sorted(2))

    asyncio.run(main())
    assert seen == ["sorted first", "sorted first"]
    assert pytree.tree_leaves(TREE)[0] == "inserted first"


def test_the_newest_open_order_block_counts():
    older, newer = pytree.dict_insertion_ordered(True), pytree.dict_insertion_ordered(False)
    older.__enter__()
    with newer:
        older.__exit__(None, None, None)
        assert pytree.tree_leaves(TREE)[0] == "sorted first"
    assert pytree.tree_leaves(TREE)[0] == "inserted first"
