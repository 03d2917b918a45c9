"""Which searches for a repair run, over all the parts of one function."""

from enum import Enum, auto

from grader.diagnose.fault_localization import FaultLocalizer
from grader.diagnose.proof import RepairSearch
from grader.diagnose.repairs import Repair


class Effort(Enum):
    """When the long search for an edit follows the first search."""

    GUESS = auto()  # never, and the first has a smaller budget: the convention may well be wrong
    LISTED = auto()  # if nothing was found. The catalogue's mistakes are common, and easy to find.
    THOROUGH = auto()  # unless an edit has repaired every output


class SearchPlan:
    """The long search runs once, and later parts try the edit that it has found."""

    def __init__(self) -> None:
        self._is_searched = False
        self._edit: Repair | None = None

    def find_repairs(
        self, search: RepairSearch, localizer: FaultLocalizer, effort: Effort
    ) -> list[Repair]:
        suspects = localizer.list_suspects()
        if self._edit and (repairs := search.retry_edit(suspects, self._edit)):
            return repairs
        repairs = search.find_repairs(suspects)
        is_settled = repairs and (effort is Effort.LISTED or repairs[0].is_complete_edit)
        if is_settled or effort is Effort.GUESS or self._is_searched:
            return repairs
        repairs = search.search_further(localizer.select_open_suspects(suspects), repairs)
        self._is_searched = True
        self._edit = next((repair for repair in repairs if repair.is_complete_edit), None)
        return repairs
