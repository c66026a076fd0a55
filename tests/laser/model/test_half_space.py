import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import erfcx

import tissuecast as tc
from tissuecast import laser
from tissuecast.laser.model.damage import LIVER, SKIN, add_damage
from validation.laser_physics import CO2, GEL

KAPPA, SHOT = 0.6 / 4.18, laser.Exposure.spot(0.02, [(0, 400)])


def test_the_closed_form_gives_the_check_values():
    centre = laser.closed_form(SHOT, GEL, CO2, [0.01, 0.1, 1])
    assert centre.values == pytest.approx([10.2974, 27.9187, 41.6485], rel=5e-5)
    assert laser.closed_form(SHOT, GEL, CO2, 1, x_mm=0.5) == pytest.approx(4.1938, rel=5e-5)
    assert laser.closed_form(SHOT, GEL, CO2, 1, depth_mm=0.5) == pytest.approx(3.2730, rel=5e-5)


@pytest.mark.parametrize("loss", [0, 2000])
def test_the_closed_form_matches_quadrature_after_five_minutes(loss):
    h, mu = 1e-3 * loss / 0.6, 80.0

    def integrand(root):
        q = KAPPA**0.5 * root
        depth = mu * (mu * erfcx(mu * q) - h * erfcx(h * q)) / (mu - h)
        return 2 * root * 0.02 / 4.18e-3 * depth / (2 * np.pi * (0.25**2 / 4 + 2 * q * q))

    exact = quad(integrand, 0, 300**0.5, points=[0.01, 0.1, 1], limit=200)[0]
    tissue = laser.Tissue("gel", 0.6, 4.18e6, surface_loss_w_per_m2_k=loss)
    assert laser.closed_form(SHOT, tissue, CO2, 300) == pytest.approx(exact, rel=1e-4)


def test_a_nanosecond_pulse_heats_as_if_nothing_conducted():
    pulse = laser.Exposure.spot(1e4, [(5, 5 + 1e-9)])
    sealed = 1e-5 * 80 / 4.18e-3 * 2 / (np.pi * 0.25**2)
    assert laser.closed_form(pulse, GEL, CO2, 5 + 2e-9) == pytest.approx(sealed, rel=5e-3)


@pytest.mark.parametrize(("law", "seconds"), [(SKIN, 0.935), (LIVER, 3.431)])
def test_tissue_at_60_degrees_dies_in_the_published_time(law, seconds):
    assert 1 / law.integral([0, 1], [60, 60]) == pytest.approx(seconds, abs=5e-4)


def test_damage_on_a_steep_ramp_needs_few_steps():
    exact = quad(lambda t: np.exp(SKIN.log_rate(37 + 40 * t)), 0, 1)[0]
    times = np.linspace(0, 1, 21)
    assert SKIN.integral(times, 37 + 40 * times) == pytest.approx(exact, rel=5e-3)


def test_a_map_of_damage_follows_the_faster_law_and_spares_body_heat():
    celsius, omega = np.array([37.0, 50.0, 70.0]), np.zeros(3)
    add_damage(omega, (SKIN, LIVER), celsius, celsius, 2.0)
    expected = [0, LIVER.integral([0, 2], [50, 50]), SKIN.integral([0, 2], [70, 70])]
    assert omega == pytest.approx(expected)


@pytest.mark.parametrize(("celsius", "minutes"), [(43, 1), (45, 4), (41, 1 / 16)])
def test_equivalent_minutes_double_above_43_degrees_and_quarter_below(celsius, minutes):
    assert laser.cem43([0, 60], [celsius, celsius]) == pytest.approx(minutes)


def test_water_says_nothing_of_absorption_in_the_near_infrared():
    assert laser.Optics.in_water(0.25, 10.6).absorption_per_mm == 86
    with pytest.raises(tc.InputError, match="blood and scattering"):
        laser.Optics.in_water(0.25, 0.808)
