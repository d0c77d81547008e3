from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest

import mlsynth_lit as ml
from mlsynth_lit.inference import result
from mlsynth_lit.inference.calibration import calibrate


def test_two_results_calibrate_at_once_and_each_only_once(monkeypatch):
    both_inside, calls = Barrier(2, timeout=20), []

    def meet_and_calibrate(*arguments):
        calls.append(both_inside.wait())
        return calibrate(*arguments)

    monkeypatch.setattr(result, "calibrate", meet_and_calibrate)
    fits = [ml.DID().fit(ml.datasets.load("prop99")) for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        first, second = threads.map(ml.Result.interval, fits)
    assert first == second == fits[0].interval() and len(calls) == 2


def test_the_posterior_cannot_change_the_fit():
    fit = ml.MVBBSC().fit(ml.simulate.common_shocks())
    weights = fit.posterior["weights"]
    with pytest.raises(ValueError, match="read-only"):
        weights *= 100
    percents = fit.posterior.copy(deep=True)["weights"]
    percents *= 100
    assert float(weights.max()) <= 1 < float(percents.max())
