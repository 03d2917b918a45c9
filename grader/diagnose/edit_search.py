"""The long search, for one edit that repairs every output.

A landmark, or a repair of only some outputs, often just makes up for a fault on another line. An
edit that repairs every output seldom does.
"""

from collections.abc import Iterable, Sequence
from itertools import product

from grader.diagnose.fault_localization import Suspect
from grader.diagnose.repair_costs import SLIP_KINDS
from grader.diagnose.repair_trials import RepairTester, Task
from grader.diagnose.repairs import Repair
from grader.diagnose.trials import TrialRunner
from grader.trace.backend import EditKind

EDITS_PER_PAGE, TASKS_PER_BATCH = 100, 3
DISTANCE_WEIGHT = 0.5  # The nearest suspects have failed, so the distance tells less.
HORIZON = 1.5  # after a repair, edits of its kind are tried this much further
# See `Task.delay`.
OMISSION_DELAYS = frozendict(
    {
        EditKind.OMITTED_VARIABLE: 2.3,
        EditKind.OMITTED_CALL: 2.6,
        EditKind.OMITTED_MATRIX: 3.0,
        EditKind.OMITTED_EXPRESSION: 3.2,
    }
)


def list_edit_tasks(
    tester: RepairTester, suspects: Sequence[Suspect], remaining: Iterable[Task]
) -> list[Task]:
    """Return the `remaining` tasks of `suspects`, and tasks that insert what each may omit."""
    by_location = {
        item.location: item._replace(distance=item.distance * DISTANCE_WEIGHT) for item in suspects
    }
    tasks = [
        tester.build_edit_task(suspect, (kind,), delay, EDITS_PER_PAGE)
        for suspect, (kind, delay) in product(by_location.values(), OMISSION_DELAYS.items())
    ]
    for task in remaining:
        if suspect := by_location.get(task.suspect.location):
            page = task.request and task.request._replace(stop=task.request.start + EDITS_PER_PAGE)
            tasks.append(task._replace(suspect=suspect, request=page))
    return tasks


def find_complete_edits(
    tester: RepairTester, runner: TrialRunner, tasks: list[Task]
) -> list[Repair]:
    """Run `tasks` until an edit repairs every output. Return the repairs found on the way too."""
    repairs: list[Repair] = []
    is_found = False
    while tasks and runner.remaining_count > 0:
        limit = min(task.order for task in tasks) + HORIZON
        repairs += filter(_is_credible, tester.run_nearest(tasks, TASKS_PER_BATCH))
        kinds = [repair.edit_kinds for repair in repairs if repair.is_complete_edit]
        if kinds and not is_found:
            # The same edit may work on other lines, which the ranking then has to compare.
            is_found = True
            near = (task for task in tasks if task.order <= limit)
            tasks = [task for task in near if task.request and task.request.kinds in kinds]
            runner.renew_budget()
    return repairs


def _is_credible(repair: Repair) -> bool:
    """Among thousands of insertions, one may put a single output right by chance."""
    return repair.is_complete or repair.is_substitution or repair.edit_kinds == SLIP_KINDS
