"""Calling a function with correct results in place of those of its wrong helpers."""

from collections.abc import Iterable, Mapping
from typing import Any, override

from grader.judge.binding import Binding
from grader.judge.calls import BoundFunction, CallCache
from grader.load.program import Signature
from grader.spec import Function, Probe
from grader.spec.calling import Choice, Option
from grader.spec.helpers import describe_helper, list_helpers, record_helper_calls
from grader.worker.helper_calls import PENDING_KEY, Helper
from grader.worker.protocol import CallReply

HELPERS_CHOICE = Choice("helpers", [])
# Each call of a helper takes one more run. A submission may make this multiple of the reference's.
MAX_CALL_RATIO = 3


class _HelperCallCache(CallCache):
    """Runs a function again for each call of a replaced helper, with one more of its results."""

    def __init__(self, base: CallCache, helpers: list[Helper], names: Mapping[str, str]) -> None:
        """`names` has the assignment's name of each helper, by the learner's."""
        super().__init__(base.session, base.probe_set, base.limits.timeout)
        self._helpers, self._names = helpers, names

    @override
    def prefetch(self, calls: Iterable[tuple[BoundFunction, Probe]]) -> None:
        """A request depends on the reply before it."""

    @override
    def _get_reply(self, function: BoundFunction, probe: Probe) -> tuple[CallReply, float]:
        calls = record_helper_calls(self.probe_set.assignment, function.spec, probe.inputs)
        results: list[Any] = []
        for _ in range(MAX_CALL_RATIO * len(calls) + 1):
            request = function.build_request(
                probe.inputs, helpers=self._helpers, helper_results=results
            )
            [reply], seconds = self.send(function.spec, [request], self.limits.timeout)
            if not (isinstance(reply.result, dict) and PENDING_KEY in reply.result):
                return reply, seconds
            name, *leaves = reply.result.values()
            matches = (
                call.result
                for call in calls
                if call.name == self._names.get(str(name)) and call.has_arguments(leaves)
            )
            results.append(next(matches, None))
        return super()._get_reply(function, probe)


def replace_helpers(
    binding: Binding, signatures: Mapping[Function, Signature], lost_functions: set[Function]
) -> Binding | None:
    """Return `binding` with `lost_functions` replaced, or None if its reference calls none."""
    function = binding.function
    spec, probe_set = function.spec, function.probe_set
    if function.signature.is_octave or not lost_functions - {spec}:
        return None
    called_names = {
        call.name
        for probe in probe_set.list_required_probes(spec)
        for call in record_helper_calls(probe_set.assignment, spec, probe.inputs)
    }
    helpers, names = [], {}
    for item in list_helpers(probe_set.assignment, spec):
        is_replaced = item in lost_functions and item.name in called_names
        helper = describe_helper(item)._replace(is_replaced=is_replaced)
        if signature := signatures.get(item):
            helper = helper._replace(name=signature.name, parameters=signature.parameters)
        helpers.append(helper)
        if is_replaced:
            names[helper.name] = item.name
    if not names:
        return None
    option = Option(True, f"with correct results in place of those of {', '.join(names)}")
    convention = function.convention.with_option(HELPERS_CHOICE, option)
    cache = _HelperCallCache(function.cache, helpers, names)
    return binding._replace(function=BoundFunction(spec, convention, cache))
