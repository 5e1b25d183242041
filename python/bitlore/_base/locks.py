"""Locks for objects that must stay free to pickle and copy, and so cannot hold one."""

import os
import threading
from weakref import WeakKeyDictionary

_locks: "WeakKeyDictionary[object, threading.RLock]" = WeakKeyDictionary()
# A forked child lacks the threads that hold them.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_locks.clear)


def lock_of(owner: object) -> threading.RLock:
    return _locks.setdefault(owner, threading.RLock())
