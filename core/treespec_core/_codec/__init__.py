"""The tagged context codec: any object graph as JSON data, with its arrays taken out as leaves.

`encoder` and `decoder` work on live objects. `_stored.tagged` checks and draws the same contexts
without rebuilding anything.
"""
