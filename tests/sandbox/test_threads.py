"""Thread pools and their locks work in a confined worker, and process pools still do not."""

import textwrap
import threading

import pytest
from support import get_codes, write_variant
from support.sandbox import linux_only

from grader.sandbox.semaphores import ThreadSemLock

POOL_SOURCES = {
    "executor": """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            rows = list(pool.map(sigmoid, [z]))""",
    "pool": """
        import os
        from multiprocessing.pool import ThreadPool
        assert os.cpu_count() == os.process_cpu_count() == 4
        with ThreadPool() as pool:
            rows = pool.map(sigmoid, np.ravel(z)[:30]) + list(sigmoid(np.ravel(z)[30:]))""",
    "dummy": """
        from multiprocessing.dummy import Pool
        pool = Pool(3)
        rows = pool.apply_async(sigmoid, [z]).get()
        pool.close(); pool.join()""",
    "joblib": """
        from joblib import Parallel, delayed
        [rows] = Parallel(n_jobs=-1, backend="threading")([delayed(sigmoid)(z)])""",
    "queue": """
        import multiprocessing, threading
        queue, event = multiprocessing.Queue(), multiprocessing.Event()
        threading.Thread(target=lambda: (queue.put(sigmoid(z)), event.set())).start()
        event.wait()
        rows = queue.get(); queue.close()""",
}


def write_submission(directory, source):
    body = textwrap.indent(textwrap.dedent(source), "    ")
    statement = f"{body}\n    g = np.reshape(rows, np.shape(z))\n"
    return write_variant(directory, ("    g = sigmoid(z)\n", statement))


@pytest.mark.parametrize("name", POOL_SOURCES)
def test_thread_pool_earns_full_marks(tmp_path, grade, name):
    assert grade(write_submission(tmp_path, POOL_SOURCES[name]))["score"] == 100


@linux_only
@pytest.mark.parametrize(
    "statement", ["multiprocessing.get_context('fork').Pool(2)", "open('/dev/shm/grader', 'w')"]
)
def test_processes_and_shared_memory_stay_blocked(tmp_path, grade, statement):
    report = grade(write_submission(tmp_path, f"import multiprocessing\n{statement}"))
    assert set(get_codes(report)) == {"blocked"}


def test_semaphore_counts_and_is_bounded():
    semaphore = ThreadSemLock(1, 2, 2, "name", True)
    assert [semaphore.acquire(timeout=0) for _ in range(3)] == [True, True, False]
    semaphore.release()
    semaphore.release()
    with pytest.raises(ValueError, match="too many times"):
        semaphore.release()


def test_recursive_lock_belongs_to_one_thread():
    lock, results = ThreadSemLock(0, 1, 1, "name", True), []

    def acquire_in_thread():
        thread = threading.Thread(target=lambda: results.append(lock.acquire(False)))
        thread.start()
        thread.join()

    with lock:
        with lock:
            acquire_in_thread()
        acquire_in_thread()
    acquire_in_thread()
    assert results == [False, False, True]
