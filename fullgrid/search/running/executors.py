"""Choosing an executor."""

from contextlib import AbstractContextManager
from typing import NamedTuple

from fullgrid.errors import InputError
from fullgrid.search.executor import Executor


class Place(NamedTuple):
    """Where work is done: on a private Ray, on the cluster at `address`, or `inline` in this process."""

    address: str | None = None
    inline: bool = False

    def checked(self) -> "Place":
        if self.inline and self.address:
            raise InputError("--inline works in this process and --address on a cluster; give one of them")
        return self

    def executor(self) -> AbstractContextManager[Executor]:
        if self.inline:
            from fullgrid.search.running.inline import this_process

            return this_process()
        from fullgrid.search.cluster.executor import ray_tune

        return ray_tune(self.address)
