"""A thread whose failure is not lost."""

import threading
from collections.abc import Callable


class Worker(threading.Thread):
    """Starts `job` at once, keeps what it raises in `error`, and calls `then` either way."""

    def __init__(self, job: Callable[[], None], then: Callable[[], None]) -> None:
        super().__init__(daemon=True)
        self._job, self._then = job, then
        self.error: Exception | None = None
        self.start()

    def run(self) -> None:
        try:
            self._job()
        except Exception as error:
            self.error = error
        finally:
            self._then()


def join_all(workers: list[Worker]) -> None:
    """Wait for all of them, and then raise the first failure."""
    for worker in workers:
        worker.join()
    for worker in workers:
        if worker.error:
            raise worker.error
