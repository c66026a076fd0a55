import pickle

import numpy as np
import pytest

from tissuecast import InputError, RunFailed, stent
from validation import stent_flow as checks

X_MM = (np.arange(150) + 0.5) / 100


def channel(half_mm):
    half = np.broadcast_to(half_mm, 150)
    return stent.Lumen(-half, half)


def growing(hours):
    """Synthetic walls that thicken a cell at a time, and now and then lose one."""
    rng, grown = np.random.default_rng(0), np.zeros((2, 150))
    grown[:, 40:110] = 0.1
    for _ in range(hours):
        for wall, column in zip(rng.integers(0, 2, 6), rng.integers(38, 110, 6), strict=True):
            grown[wall, column : column + 3] += rng.uniform(-0.01, 0.03)
        yield stent.Lumen(grown[0] - 0.5, 0.5 - grown[1])


class Counting:
    """A flow model whose shear is the hour at which it was asked."""

    def start(self):
        return lambda lumen, velocity, hour: np.full(lumen.walls_mm.shape, float(hour))


@pytest.mark.parametrize(
    "model", [stent.NavierStokes(), stent.Poiseuille(), stent.Scheduled(), stent.OnDemand()]
)
def test_every_model_gives_the_healthy_vessel_7_68_pa(model):
    copy = pickle.loads(pickle.dumps(model))
    assert copy == model
    shear = copy.start()(stent.Lumen([-0.5] * 150, [0.5] * 150), 0.48, 0)
    assert shear.shape == (2, 150)
    np.testing.assert_allclose(shear, 7.68, rtol=0.01)


@pytest.mark.parametrize("shift_mm", [0.0049, 0.005, 0.25])
def test_shear_does_not_depend_on_where_the_walls_fall_on_the_grid(shift_mm):
    assert checks.straight_error(shift_mm) < 0.01


def test_a_slow_narrowing_follows_lubrication_theory():
    assert checks.narrowing_error() < 0.03


@pytest.mark.parametrize("slope", [0.02, 0.3, 1, 2])
def test_shear_on_a_slope_is_that_of_a_straight_channel(slope):
    assert checks.slope_error(slope) < 0.05


@pytest.mark.parametrize("reynolds", [100, 200])
def test_the_flow_behind_a_step_reattaches_where_erturk_found(reynolds):
    assert checks.reattachment(reynolds) == pytest.approx(checks.ERTURK[reynolds], rel=0.02)


def test_every_column_stays_within_the_tolerance_hour_after_hour():
    flow = stent.NavierStokes().start()
    for hour, lumen in enumerate(growing(61)):
        shear = flow(lumen, 0.48, hour)
        if hour % 10 == 0:
            converged = stent.NavierStokes(tolerance=1e-5).start()(lumen, 0.48, 0)
            assert (np.abs(shear - converged) < 0.01 * np.maximum(converged, 0.273)).all()


def test_a_started_solver_follows_any_change_of_walls_velocity_or_length():
    pit = channel(np.where(np.abs(X_MM - 0.7) < 0.1, 0.65, 0.5))
    short = stent.Lumen([0.1, 0.1], [0.4, 0.4])
    flow = stent.NavierStokes().start()
    for lumen, velocity in [
        (channel(0.5), 0.48), (pit, 0.48), (pit, 1.0), (pit, 0.0), (channel(0.49), 0.4),
        (channel(0.75), 0.4), (short, 0.4),
    ]:  # fmt: skip
        fresh = stent.NavierStokes(tolerance=1e-4).start()(lumen, velocity, 0)
        np.testing.assert_allclose(flow(lumen, velocity, 0), fresh, rtol=0.01, atol=0.003)


def test_mirrored_walls_swap_their_shear():
    *_, lumen = growing(10)
    shear, mirrored = (
        stent.NavierStokes(tolerance=1e-5).start()(each, 0.48, 0)
        for each in (lumen, stent.Lumen(-lumen.upper_mm, -lumen.lower_mm))
    )
    np.testing.assert_allclose(mirrored[::-1], shear, rtol=1e-3)


def test_the_foot_of_a_strut_is_sheltered_and_its_top_is_not():
    lumen = channel(np.where(np.abs(X_MM - 0.75) < 0.05, 0.41, 0.5))
    shear = stent.NavierStokes().start()(lumen, 0.48, 0)
    assert shear[:, 80].max() < 7.68 / 10
    assert shear[:, 70:80].min() > 7.68


def test_an_unchanged_lumen_gives_the_same_read_only_shear():
    flow = stent.NavierStokes().start()
    shear = flow(channel(0.5), 0.48, 0)
    assert flow(channel(0.5 + 1e-5), 0.48, 1) is shear
    assert not shear.flags.writeable


@pytest.mark.parametrize("seed", range(6))
def test_rough_and_nearly_closed_lumens_solve(seed):
    lumen = checks.rough_throat(np.random.default_rng(seed), 0.04)
    shear = stent.NavierStokes().start()(lumen, 0.528, 0)
    assert np.isfinite(shear).all()
    assert shear.max() > 100


def test_the_field_carries_the_inflow_through_every_column():
    lumen = channel(0.5 - 0.25 * np.exp(-(((X_MM - 0.6) / 0.15) ** 2)))
    field = stent.NavierStokes().field(lumen, 0.48)
    assert field.u_m_s.shape == (field.y_mm.size, field.x_mm.size) == (150, 150)
    np.testing.assert_allclose(field.u_m_s.sum(axis=0) * 1e-5, 3.2e-4, rtol=0.005)
    np.testing.assert_allclose(field.stream_m2_s[[0, -1], 75], [0, 3.2e-4])
    assert field.v_m_s[50, 45] > 0 > field.v_m_s[100, 45], "the flow turns into the throat"
    assert field.u_m_s[:, 90].min() < 0, "and separates behind it"


@pytest.mark.parametrize(
    ("lower", "upper"), [([0, 0, 0], [0.5, 0, 0.5]), ([0, 0, 0.3, 0.3], [0.2, 0.2, 0.5, 0.5])]
)
def test_a_closed_lumen_fails_with_the_reason_and_spoils_nothing(lower, upper):
    flow = stent.NavierStokes().start()
    with pytest.raises(RunFailed, match="closed"):
        flow(stent.Lumen(lower, upper), 0.48, 0)
    np.testing.assert_allclose(flow(channel(0.5), 0.48, 1), 7.68, rtol=0.01)


def test_poiseuille_takes_each_walls_own_distance_from_the_axis():
    shear = stent.Poiseuille().start()(stent.Lumen([-0.5, -0.25, 0], [0.4, 0.1, 0.2]), 0.5, 0)
    np.testing.assert_allclose(shear, [[8, 16, 800], [10, 40, 20]])


def test_a_schedule_holds_the_shear_between_solves():
    flow = stent.Scheduled(Counting(), every_hours=3).start()
    assert [flow(channel(0.5), 0.48, hour)[0, 0] for hour in range(7)] == [0, 0, 0, 3, 3, 3, 6]
    assert flow(channel(0.5), 0.5, 7)[0, 0] == 7


def test_small_moves_add_up_to_a_solve_on_demand():
    flow = stent.OnDemand(Counting(), moved_mm=0.01).start()
    solved = [flow(channel(0.5 - 0.004 * hour), 0.48, hour)[0, 0] for hour in range(7)]
    assert solved == [0, 0, 0, 3, 3, 3, 6]


def test_a_lumen_keeps_its_own_heights():
    upper = np.full(3, 0.5)
    lumen = stent.Lumen([0, 0.1, 0], upper)
    upper[:] = 0
    assert lumen.narrowest_mm == 0.4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: stent.Lumen([0, 0], [0.5]), "equally long"),
        (lambda: stent.Lumen(["low", 0], [0.5, 0.5]), "numbers"),
        (lambda: stent.Lumen(-0.5, 0.5), "one per 0.01 mm column"),
        (lambda: stent.Lumen([0] * 5001, [0.5] * 5001), "5,000"),
        (lambda: stent.Lumen([0, np.nan], [0.5, 0.5]), r"lower_mm\[1\] is nan"),
        (lambda: stent.Lumen([0, 0], [500, 500]), r"upper_mm\[0\] is 500.*in mm"),
        (lambda: stent.Lumen([0.5, 0.5], [-0.5, -0.5]), "cross in column 0"),
        (lambda: stent.NavierStokes(tolerance=0), "tolerance"),
        (lambda: stent.NavierStokes(viscosity_pa_s=-1), "viscosity_pa_s"),
        (lambda: stent.NavierStokes().start()(channel(0.5), 48, 0), "in m/s"),
        (lambda: stent.Poiseuille().start()(channel(0.5), np.nan, 0), "velocity_m_s"),
        (lambda: stent.Scheduled(every_hours=0), "every_hours"),
        (lambda: stent.Scheduled(12), "flow is 12"),
        (lambda: stent.OnDemand(stent.NavierStokes), "flow is"),
        (lambda: stent.OnDemand(moved_mm=-1), "moved_mm"),
    ],
)
def test_bad_input_is_refused_with_its_name(make, message):
    with pytest.raises(InputError, match=message):
        make()
