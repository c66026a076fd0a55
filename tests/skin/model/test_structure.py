"""The finite-element kernels against finite differences, closed forms and a dense solver."""

import numpy as np
import pytest

from tissuecast import skin
from tissuecast.skin.model.balloon import SLACK_STIFFNESS, balloon_energy, make_balloon
from tissuecast.skin.model.envelope import solve
from tissuecast.skin.model.equilibrium import Equilibrium
from tissuecast.skin.model.pocket import pocket_energy
from tissuecast.skin.model.solid import CORNERS, area_stretch, make_solid, solid_energy
from tissuecast.skin.model.structure import Structure

NO_TANGENT = np.empty((0,) * 5)
SHAPES = [
    skin.Rectangle(width_mm=30, length_mm=50),
    skin.Round(diameter_mm=40),
    skin.Crescent(width_mm=30, length_mm=60, area_cm2=15),
]


@pytest.fixture(scope="module", params=SHAPES, ids=lambda shape: type(shape).__name__)
def loaded(request):
    """An inflated, unevenly grown structure, shaken out of equilibrium."""
    rng = np.random.default_rng(0)
    structure = Structure(request.param, skin.Skin(), skin.Resolution(refinement=0.5))
    equilibrium = Equilibrium(structure)
    equilibrium.settle(20 * structure.base_mm2, rng.uniform(1, 1.1, structure.growth.shape))
    x = equilibrium.x + rng.normal(0, 0.01, equilibrium.x.shape)
    x[structure.mesh.balloon[-2], 2] -= 1  # Into the floor.
    return structure, x, equilibrium.pressure


def dense(blocks, nodes):
    matrix = np.zeros((3 * nodes, 3 * nodes))
    for cells, tangents in blocks:
        for cell, tangent in zip(cells, tangents, strict=True):
            rows = (3 * cell + np.arange(3)[:, None]).ravel()
            np.add.at(matrix, np.ix_(rows, rows), tangent.reshape(len(rows), -1))
    return matrix


def test_gradient_and_tangent_agree_with_finite_differences(loaded):
    structure, x, pressure = loaded

    structure.energy(x)
    start = structure.contact.feet + 0.01

    def potential(x):
        structure.contact.feet[:] = start  # From a converged foot, so small a move goes unseen.
        (energy, gradient), (volume, normal) = structure.energy(x), structure.volume(x)
        return energy - pressure * volume, (gradient - pressure * normal).ravel()

    blocks = structure.tangent(x, pressure)
    assert len(blocks[2][0]) > 20, "the skin should be touching the balloon"
    tangent = dense(blocks, len(x))
    assert tangent == pytest.approx(tangent.T, abs=1e-9)
    for direction in np.random.default_rng(1).normal(size=(3, *x.shape)):
        (up, ahead), (down, behind) = (potential(x + step * direction) for step in (1e-5, -1e-5))
        assert (up - down) / 2e-5 == pytest.approx(potential(x)[1] @ direction.ravel(), rel=1e-4)
        expected = (ahead - behind) / 2e-5
        error = np.linalg.norm(tangent @ direction.ravel() - expected)
        assert error < 1e-5 * np.linalg.norm(expected)


def test_the_envelope_solver_agrees_with_a_dense_one_and_detects_an_indefinite_matrix(loaded):
    structure, x, pressure = loaded
    blocks = structure.tangent(x, pressure)
    structure.stiffen(blocks, 5.0)
    free = ~structure.mesh.fixed.ravel()
    forces = np.random.default_rng(2).normal(size=x.shape)
    expected = np.zeros(x.size)
    expected[free] = np.linalg.solve(dense(blocks, len(x))[free][:, free], forces.ravel()[free])
    found = solve(structure.factorise(x, blocks), forces).ravel()
    assert found == pytest.approx(expected, abs=1e-5 * abs(expected).max())  # Single precision.
    structure.stiffen(blocks, -10.0)
    assert structure.factorise(x, blocks) is None


def cube(deformation, growth):
    nodes = CORNERS.astype(float)
    solid = make_solid(nodes, np.arange(8)[None], shear=0.55, lame=2.2)
    x, forces = nodes @ deformation.T, np.zeros((8, 3))
    energy = solid_energy(solid, x, np.full((1, 8), growth), forces, NO_TANGENT)
    return energy, forces.T @ x, area_stretch(solid, x)


def test_uniform_deformation_gives_the_closed_form_stress():
    deformation, growth = np.eye(3) + np.random.default_rng(3).uniform(-0.2, 0.4, (3, 3)), 1.3
    _, virial, stretch = cube(deformation, growth)
    elastic = deformation @ np.diag([growth**-0.5, growth**-0.5, 1])
    volume = np.linalg.det(elastic)
    cauchy = (0.55 * (elastic @ elastic.T - np.eye(3)) + 2.2 * np.log(volume) * np.eye(3)) / volume
    assert virial / (8 * np.linalg.det(deformation)) == pytest.approx(cauchy)
    cofactor = np.linalg.det(deformation) * np.linalg.inv(deformation).T
    assert stretch == pytest.approx(np.linalg.norm(cofactor[:, 2]))


def test_skin_stretched_by_just_its_growth_is_free_of_stress_in_any_orientation():
    turn = np.array([[0.6, 0, 0.8], [0, 1, 0], [-0.8, 0, 0.6]])
    energy, virial, _ = cube(turn @ np.diag([1.5, 1.5, 1]), 2.25)
    assert energy == pytest.approx(0, abs=1e-12)
    assert virial == pytest.approx(0, abs=1e-12)


def test_an_element_turned_inside_out_has_infinite_energy():
    assert cube(np.diag([1.0, 1, -1]), 1.0)[0] == np.inf


@pytest.mark.parametrize(
    ("stretches", "twice_the_energy"),
    [
        ((1.5, 1.2), 1.5**2 + 1.2**2 + 1.8**-2 - 3),
        ((0.5, 2.0), 2.0**2 + 2 / 2.0 - 3),  # Wrinkled: a strip in simple tension.
        ((0.9, 0.7), 0),
    ],
)
def test_the_wall_is_incompressible_rubber_that_cannot_push(stretches, twice_the_energy):
    nodes = np.array([[0.0, 0, 0], [2, 1, 0], [0, 1, 0]])
    balloon = make_balloon(nodes, np.arange(3)[None], wall=2.0)
    energy = balloon_energy(balloon, nodes * [*stretches, 1], np.zeros((3, 3)), NO_TANGENT)
    slack = SLACK_STIFFNESS * sum((stretch - 1) ** 2 for stretch in stretches)
    assert energy == pytest.approx(twice_the_energy + slack)


@pytest.mark.parametrize("expander", SHAPES)
def test_the_pockets_side_pushes_only_what_is_past_the_clamp_and_has_an_exact_tangent(expander):
    structure = Structure(expander, skin.Skin(margin_mm=5), skin.Resolution(refinement=0.5))
    mesh, pocket = structure.mesh, structure.pocket
    rng = np.random.default_rng(4)

    def evaluate(x):
        gradient, tangent = np.zeros_like(x), np.empty((len(pocket.cells), 3, 1, 3, 1))
        energy = pocket_energy(pocket, x, gradient, tangent)
        return energy, gradient.ravel(), dense([(pocket.cells, tangent)], len(x))

    x = mesh.nodes + np.array([0, 0, 1])
    x[mesh.balloon[-2], 0] += 3
    assert evaluate(x)[0] == 0
    x[mesh.balloon[-2], 0] += rng.uniform(3, 4, mesh.balloon.shape[1])
    energy, gradient, tangent = evaluate(x)
    assert energy > 0
    step = 1e-6 * rng.normal(size=x.shape)
    ahead, behind = evaluate(x + step), evaluate(x - step)
    assert (ahead[0] - behind[0]) / 2 == pytest.approx(gradient @ step.ravel())
    assert (ahead[1] - behind[1]) / 2 == pytest.approx(tangent @ step.ravel(), abs=1e-10)
