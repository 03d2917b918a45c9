"""Gives each block a verdict on its own scale.

All blocks are first compared together. That settles each block whose gradient is large beside the
resolution. The others are compared together once more, each with a step that suits its gradient.
Only what remains is compared alone. After a discrepancy, the blocks are bisected.
"""

import math

import numpy as np

from grader.arrays import Array, LeafPath
from grader.gradcheck.directions import DirectionSampler
from grader.gradcheck.discrepancy import predict_resolution
from grader.gradcheck.layout import Block, Vector
from grader.gradcheck.noise import NoiseEstimate
from grader.gradcheck.objective import Objective, compute_norm
from grader.gradcheck.problem import Problem, Sample
from grader.gradcheck.result import BlockCheck
from grader.gradcheck.tensors import FLOAT64_EPSILON
from grader.gradcheck.verdict import Agreement, Comparison
lazy from grader.gradcheck.dependence import is_independent_of
lazy from grader.gradcheck.messages import build_shape_result, build_unsure_result

# The verdict "right" needs a resolution of at most this fraction of the gradient's largest entry.
MAX_RELATIVE_RESOLUTION = 0.1
# For each block it needs this fraction of the block's own. A wrong sign, factor or mask is far
# above it. With 0.1, one correct float32 ReLU network in six is unsure.
MAX_BLOCK_RESOLUTION = 0.4
# A block estimates its own noise if that of all blocks exceeds this many rounding errors of f.
MAX_SHARED_ROUNDING_MULTIPLE = 4
# A block is compared alone unless its resolution is already below this fraction. In float32, and
# with a slight discrepancy, doing so seldom reaches the first.
TARGET_RESOLUTION, LOW_PRECISION_TARGET_RESOLUTION = 1e-4, 0.03
# In a group, a block's step is at most this multiple of the one that just reaches that target.
GROUP_STEP_MARGIN = 100
# A group with a discrepancy is bisected if it has more blocks than this.
MAX_UNDIVIDED_BLOCKS = 4
# A resolved block is compared alone in full only if that improves its resolution by this factor.
MIN_RESOLUTION_GAIN = 3
# The gradient of a constant f is zero, so there the limit on the resolution is absolute.
MAX_ABSOLUTE_RESOLUTION = 1e-2
# x counts as stationary if f's derivative would double within this distance, in units of the scale.
MAX_STATIONARY_DISTANCE = 1e-4
# Entries are compared again, without the larger ones, if they are this much smaller than those.
MIN_ENTRY_SCALE_RATIO = 100
# They must also be this fraction of the block, since a few entries are small by chance.
MIN_HIDDEN_FRACTION = 0.25
# An enlarged step is chosen to change f by this multiple of its noise.
ENLARGED_SIGNAL_TO_NOISE = 1e4
# It is tried if it is this much larger than before, and if its square cannot overflow.
MIN_ENLARGEMENT, MAX_SCALE = 4, 1e100

UNEXAMINED_RESULT = BlockCheck("", "unsure", "unlocated")


def check_blocks(
    problem: Problem, sample: Sample, seed: int, locate: bool
) -> tuple[list[BlockCheck], BlockCheck | None, NoiseEstimate | None]:
    """Return each block's result, a result that belongs to no one block, and the noise in f."""
    checker = _BlockChecker(problem, sample, seed, locate)
    results, joint_result = checker.check_all()
    blocks = problem.layout.blocks
    named = [
        result._replace(name=block.name) for block, result in zip(blocks, results, strict=True)
    ]
    return named, joint_result, checker.noise


class _BlockChecker:
    def __init__(self, problem: Problem, sample: Sample, seed: int, locate: bool) -> None:
        self._problem, self._sample, self._seed, self._locate = problem, sample, seed, locate
        self._is_slight = False
        self._gradient_epsilon = FLOAT64_EPSILON
        self._max_entry = float(np.abs(sample.gradient).max())
        self._comparison_count = 0
        self._agreements: dict[LeafPath, Agreement] = {}  # of each block, from its groups
        self._independence: dict[LeafPath, bool] = {}
        self.noise: NoiseEstimate | None = None

    def check_all(self) -> tuple[list[BlockCheck], BlockCheck | None]:
        problem, sample, blocks = self._problem, self._sample, self._problem.layout.blocks
        is_comparable = all(map(sample.has_expected_shape, blocks))
        if len(blocks) == 1 or not is_comparable or not np.isfinite(sample.gradient).all():
            return list(map(self._conclude_block, blocks)), None
        objective = Objective(problem, sample)
        self._gradient_epsilon = objective.gradient_epsilon
        outcome = self._compare(objective, locate=False)
        if isinstance(outcome, Agreement):
            self._is_slight = outcome.is_slight
            self._record_agreement(blocks, outcome)
            self._compare_small_blocks()
        elif not math.isfinite(sample.value):
            return [outcome] * len(blocks), outcome
        elif outcome.reason == "unlocated" and not self._locate:
            return [UNEXAMINED_RESULT] * len(blocks), outcome
        elif self.noise:
            self._bisect_blocks(blocks)
        return list(map(self._conclude_block, blocks)), None

    def _compare(
        self,
        objective: Objective,
        locate: bool,
        scale: float | None = None,
        shares_noise: bool = True,
        max_resolution: float = math.inf,
    ) -> Agreement | BlockCheck:
        """Compare with `scale` as the uniform scale. For a part of x, the default is its own."""
        comparison = self._build_comparison(objective, shares_noise)
        sampler = comparison.sampler
        if scale is not None:  # a retry, and the relative scale has been tested
            sampler.scales = [sampler.uniform_scale]
        if objective.x.size == self._sample.point.size:
            max_resolution = math.inf  # no other comparison covers these entries
        elif scale is None:
            scale = _compute_rms(sampler.relative_scale)
        sampler.uniform_scale *= scale or 1.0
        outcome = comparison.compare(locate, max_resolution)
        self.noise = self.noise or comparison.noise
        return outcome

    def _build_comparison(self, objective: Objective, shares_noise: bool = True) -> Comparison:
        # Blocks of equal size must not share their directions.
        seed = self._seed + (self._comparison_count << 64)
        self._comparison_count += 1
        noise = self.noise.drop_geometry() if self.noise and shares_noise else None
        return Comparison(objective, seed, noise, self._is_slight)

    def _compare_small_blocks(self) -> None:
        """Compare together the blocks that miss their target, but that a larger step resolves."""
        assert self.noise
        blocks = [
            block
            for block in self._problem.layout.blocks
            if not self._meets_target(block)
            and predict_resolution(self.noise.level, self._compute_scale(block))
            < self._get_max_resolution(self._sample.gradient[block.span])
        ]
        if len(blocks) > 1:
            self._compare_group(blocks)

    def _bisect_blocks(self, blocks: list[Block]) -> None:
        """Find the groups that agree among `blocks`, which have a discrepancy together."""
        if len(blocks) > MAX_UNDIVIDED_BLOCKS:
            for half in (blocks[: len(blocks) // 2], blocks[len(blocks) // 2 :]):
                if not self._compare_group(half):
                    self._bisect_blocks(half)

    def _compare_group(self, blocks: list[Block]) -> bool:
        """Return whether `blocks` agree. A large gradient gets a small step, to dominate less."""
        assert self.noise
        indices = np.concatenate([np.arange(block.span.start, block.span.stop) for block in blocks])
        comparison = self._build_comparison(Objective(self._problem, self._sample, None, indices))
        scales = np.array(list(map(self._compute_scale, blocks)))
        resolutions = np.array([predict_resolution(self.noise.level, scale) for scale in scales])
        targets = np.array(list(map(self._compute_target, blocks)))
        weights = np.fmin(1, GROUP_STEP_MARGIN * resolutions / targets)
        sizes = [block.size for block in blocks]
        comparison.sampler.uniform_scale *= np.repeat(scales * weights, sizes)
        comparison.sampler.relative_scale *= np.repeat(weights, sizes)
        outcome = comparison.compare(locate=False)
        if not isinstance(outcome, Agreement) or outcome.is_slight > self._is_slight:
            return False
        self._record_agreement(blocks, outcome)
        return True

    def _record_agreement(self, blocks: list[Block], agreement: Agreement) -> None:
        parts = np.split(agreement.resolutions, np.cumsum([block.size for block in blocks[:-1]]))
        for block, resolutions in zip(blocks, parts, strict=True):
            part = agreement._replace(resolutions=resolutions)
            self._agreements[block.path] = _merge_agreements(part, self._agreements.get(block.path))

    def _compute_scale(self, block: Block) -> float:
        return _compute_rms(DirectionSampler(self._sample.point[block.span], 0).relative_scale)

    def _compute_target(self, block: Block) -> float:
        """Return the resolution at which `block` needs no further comparison."""
        is_precise = self._gradient_epsilon == FLOAT64_EPSILON and not self._is_slight
        fraction = TARGET_RESOLUTION if is_precise else LOW_PRECISION_TARGET_RESOLUTION
        return fraction * float(np.abs(self._sample.gradient[block.span]).max())

    def _meets_target(self, block: Block) -> bool:
        agreement = self._agreements.get(block.path)
        return agreement is not None and agreement.resolution <= self._compute_target(block)

    def _conclude_block(self, block: Block) -> BlockCheck:
        """Return the result of `block`. It is compared alone unless a group has settled it."""
        if not self._sample.has_expected_shape(block):
            return build_shape_result(self._problem, self._sample, block)
        known = self._agreements.get(block.path)
        if known and self._meets_target(block):
            return self._check_small_entries(block, known)
        objective = Objective(self._problem, self._sample, block)
        outcome = self._compare_at_any_scale(objective, known)
        if not isinstance(outcome, Agreement):
            return self._check_symmetric(objective, outcome)
        if self._is_resolved(objective, outcome):
            return self._check_small_entries(block, outcome)
        return self._classify_unresolved(objective, outcome)

    def _compare_at_any_scale(
        self, objective: Objective, known: Agreement | None
    ) -> Agreement | BlockCheck:
        """Compare, and repeat with other settings while the resolution is too coarse.

        `known` is an earlier agreement of the same entries.
        """
        max_resolution = self._get_max_resolution(objective.gradient) if known else math.inf
        if known and self._is_resolved(objective, known):
            max_resolution = known.resolution / MIN_RESOLUTION_GAIN
        outcome = self._compare(objective, self._locate, max_resolution=max_resolution)
        if not isinstance(outcome, Agreement):
            return outcome
        outcome = _merge_agreements(outcome, known)
        if self._is_resolved(objective, outcome):
            return outcome
        if _is_on_kink(outcome) or self._is_independent(objective):
            return outcome
        for scale, shares_noise in self._list_retries(objective, outcome):
            is_nearby = scale is None or scale <= 1
            locate = self._locate or is_nearby
            retry = self._compare(objective, locate, scale, shares_noise, max_resolution)
            if not isinstance(retry, Agreement):
                # f appears flat if a step saturates it, or is below the spacing of its values.
                if is_nearby and (
                    retry.reason == "kink" or (retry.expected and retry.reason != "flat")
                ):
                    return retry
                assert self.noise
                return build_unsure_result(objective, "noise", noise_level=self.noise.level)
            outcome = retry if retry.is_slight else _merge_agreements(outcome, retry)
            if self._is_resolved(objective, outcome):
                break
        return outcome

    def _list_retries(
        self, objective: Objective, agreement: Agreement
    ) -> list[tuple[float | None, bool]]:
        """Return the arguments `scale` and `shares_noise` of comparisons that may do better."""
        assert self.noise
        retries: list[tuple[float | None, bool]] = []
        # Dense kinks along another block, such as a deep network's zero bias, look like noise.
        rounding_error = objective.value_epsilon * abs(objective.value)
        if (
            objective.x.size < self._sample.point.size
            and self.noise.level > MAX_SHARED_ROUNDING_MULTIPLE * rounding_error
        ):
            retries.append((None, False))
        max_entry = float(np.abs(objective.gradient).max())
        scale = ENLARGED_SIGNAL_TO_NOISE * self.noise.level / max_entry if max_entry else 1.0
        if MIN_ENLARGEMENT * agreement.check.scale.min() < scale < MAX_SCALE:
            retries.append((scale, True))
        return retries

    def _get_max_resolution(self, gradient: Vector) -> float:
        """Return the coarsest resolution at which these entries of the gradient can be right."""
        return min(
            MAX_BLOCK_RESOLUTION * float(np.abs(gradient).max()),
            MAX_RELATIVE_RESOLUTION * self._max_entry,
        )

    def _is_resolved(self, objective: Objective, agreement: Agreement) -> bool:
        return agreement.resolution <= self._get_max_resolution(objective.gradient) > 0

    def _check_small_entries(self, block: Block, agreement: Agreement) -> BlockCheck:
        """Return "right", unless entries that a coarse resolution hides turn out to be wrong."""
        magnitudes = np.abs(self._sample.gradient[block.span])
        resolutions = agreement.resolutions
        max_entry = magnitudes.max()
        while not agreement.is_slight and resolutions.max() > TARGET_RESOLUTION * max_entry > 0:
            is_hidden = resolutions > MAX_RELATIVE_RESOLUTION * magnitudes
            is_hidden &= MIN_ENTRY_SCALE_RATIO * magnitudes < max_entry
            if is_hidden.mean() < MIN_HIDDEN_FRACTION:
                break
            indices = np.flatnonzero(is_hidden)
            objective = Objective(self._problem, self._sample, block, indices)
            known = agreement._replace(resolutions=resolutions[indices])
            outcome = self._compare_at_any_scale(objective, known)
            if not isinstance(outcome, Agreement):
                return outcome
            resolutions = resolutions.copy()
            resolutions[indices] = np.minimum(resolutions[indices], outcome.resolutions)
            max_entry = magnitudes[indices].max()
        reason = "slight" if agreement.is_slight else "agrees"
        return BlockCheck("", "right", reason, resolution=float(resolutions.max()))

    def _classify_unresolved(self, objective: Objective, agreement: Agreement) -> BlockCheck:
        """Return "right" if f does not depend on the block, else "unsure" with the cause."""
        assert self.noise
        check, resolution = agreement.check, agreement.resolution
        max_resolution = max(MAX_ABSOLUTE_RESOLUTION, MAX_RELATIVE_RESOLUTION * self._max_entry)
        curvature = max(estimate.curvature for estimate in check.estimates)
        gradient_scale = objective.compute_gradient_scale(check.scale)
        if _is_on_kink(agreement):
            reason = "kink"
        elif resolution > max_resolution and not gradient_scale:
            reason = "noise"
        elif resolution <= max_resolution and self._is_independent(objective):
            return BlockCheck("", "right", "constant", resolution=resolution)
        elif gradient_scale <= MAX_STATIONARY_DISTANCE * curvature and (
            not gradient_scale or resolution <= max_resolution
        ):
            reason = "stationary"
        else:
            reason = "noise"
        return build_unsure_result(objective, reason, resolution, self.noise.level)

    def _is_independent(self, objective: Objective) -> bool:
        assert self.noise
        if not objective.is_whole_block or objective.block is None:
            return False
        path = objective.block.path
        if path not in self._independence:
            self._independence[path] = is_independent_of(objective, self.noise, self._seed)
        return self._independence[path]

    def _check_symmetric(self, objective: Objective, result: BlockCheck) -> BlockCheck:
        """Return a hint in place of `result` if only asymmetric changes of a matrix cause it."""
        block = objective.block
        assert block
        if result.verdict != "wrong" and result.reason != "domain":
            return result
        if not (is_symmetric(objective.x, block) and is_symmetric(objective.gradient, block)):
            return result
        indices = np.arange(block.size)
        mirror_indices = indices.reshape(block.shape).mT.ravel()
        is_upper = indices <= mirror_indices
        symmetric = Objective(
            self._problem, self._sample, block, indices[is_upper], mirror_indices[is_upper]
        )
        outcome = Comparison(symmetric, self._seed).compare(locate=False)
        if isinstance(outcome, Agreement) and self._is_resolved(symmetric, outcome):
            return build_unsure_result(objective, "symmetric")
        return result


def is_symmetric(entries: Vector, block: Block) -> bool:
    """Return whether `entries`, in the shape of `block`, are symmetric matrices up to rounding."""
    if len(block.shape) < 2 or not block.shape[-1] == block.shape[-2] > 1:
        return False
    matrices: Array = entries.reshape(block.shape)
    tolerance = math.sqrt(np.finfo(block.dtype).eps) * np.abs(entries).max()
    return bool(np.abs(matrices - matrices.mT).max() <= tolerance)


def _is_on_kink(agreement: Agreement) -> bool:
    return any(estimate.is_on_kink for estimate in agreement.check.estimates)


def _merge_agreements(agreement: Agreement, other: Agreement | None) -> Agreement:
    """Return `agreement` with the finer of the two resolutions of each entry."""
    if other is None or agreement.is_slight:  # the finer resolution would deny the discrepancy
        return agreement
    return agreement._replace(resolutions=np.minimum(agreement.resolutions, other.resolutions))


def _compute_rms(vector: Vector) -> float:
    return compute_norm(vector) / math.sqrt(vector.size)
