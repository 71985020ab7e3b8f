"""The `sitecustomize` of the Python that runs under Wine: threads send on sockets one at a time.

Wine 8 refuses a non-blocking send while another thread is sending on the same socket. asyncio
wakes its loop with such a send and ignores the error, so the server would miss a request.
"""

import socket
import threading

_send = socket.socket.send
_turn = threading.RLock()


def _send_in_turn(self, *arguments):
    if self.getblocking():
        return _send(self, *arguments)
    with _turn:
        return _send(self, *arguments)


socket.socket.send = _send_in_turn
