"""The learner's own calls of a function, as the worker observes them on the assignment's data."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from grader.judge.calls import CallCache
from grader.judge.libraries import require_libraries
from grader.load.program import DataFiles, ObservedCall, Signature
from grader.spec import Function
from grader.worker.protocol import CallRequest

# Preparing the data may import pandas or scikit-learn, and loop over the examples.
FOLLOW_TIMEOUT_SECONDS = 15.0


class CallObserver:
    def __init__(self, call_cache: CallCache, is_enabled: bool) -> None:
        self._cache, self._is_enabled = call_cache, is_enabled
        self._calls: dict[str, Sequence[ObservedCall]] = {}
        self.get_data_files = cache(lambda spec: next(self._iter_data_files(spec), {}))

    def follow_calls(self, spec: Function, signature: Signature) -> Sequence[ObservedCall]:
        """Raise GraderError if a call needs a missing library: a search could give other marks."""
        if not self._is_enabled or not self.get_data_files(spec):
            return ()
        if signature.key not in self._calls:
            calls = self._calls[signature.key] = self._follow_on_any_data(spec, signature)
            require_libraries(call.error for call in calls if call.error)
        return self._calls[signature.key]

    def follow_repeated_calls(self, spec: Function, signature: Signature) -> list[ObservedCall]:
        """Return the first own call that gets an array which an earlier call has changed."""
        return self._send_request(spec, signature, self.get_data_files(spec), repeat_count=2)

    def _follow_on_any_data(self, spec: Function, signature: Signature) -> list[ObservedCall]:
        """If the program loads an unknown file, follow it once with each guess at its content."""
        calls = self._send_request(spec, signature, self.get_data_files(spec))
        if not any(call.lacks_data for call in calls):
            return calls
        results = [calls]
        for data_files in islice(self._iter_data_files(spec), 1, None):
            results.append(self._send_request(spec, signature, data_files))
            is_unchanged = _count_values(results[-1]) == _count_values(calls)
            if is_unchanged and any(call.lacks_data for call in results[-1]):
                break  # no guess has a stand-in for that file
        # The program may raise on a wrong guess, and then shows fewer values.
        best_count = max(map(_count_values, results))
        if best_count == _count_values(calls):
            return calls
        guessed_calls = [*result for result in results if _count_values(result) == best_count]
        return [
            *(call for call in calls if not call.lacks_data),
            *(call._replace(has_assumed_data=True) for call in guessed_calls),
        ]

    def _send_request(
        self,
        spec: Function,
        signature: Signature,
        data_files: DataFiles,
        repeat_count: int | None = None,
    ) -> list[ObservedCall]:
        request = CallRequest(
            signature.key, [], {}, repeat_count=repeat_count, data_files=data_files
        )
        [reply], _ = self._cache.send(spec, [request], FOLLOW_TIMEOUT_SECONDS)
        if reply.error:
            return [ObservedCall(signature.location, {}, {}, is_unfollowable=True)]
        return list(reply.observed_calls)

    def _iter_data_files(self, spec: Function) -> Iterator[DataFiles]:
        probe_set = self._cache.probe_set
        probes = probe_set.get_probes(probe_set.assignment.get_parts(spec)[0])
        largest_probe = max(probes, key=lambda probe: probe.size)
        if largest_probe.is_large:
            yield from spec.adapter.iter_data_files(largest_probe.inputs)


def _count_values(calls: Sequence[ObservedCall]) -> int:
    return sum(len(call.arguments) + len(call.global_values) for call in calls)
