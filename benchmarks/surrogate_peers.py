"""Other Gaussian-process libraries, each as a function (levels, points) -> (mean, sd).

Inputs lie in the unit cube. Where a library does not scale the outputs itself, it is done for it.
"""

import numpy as np


def smt(levels, points):
    """MFK from one start. Its default of ten takes 4 to 10 times as long."""
    from smt.applications import MFK

    model = MFK(theta0=[1.0] * points.shape[1], n_start=1, print_global=False)
    model.set_training_values(*levels[0], name=0)
    model.set_training_values(*levels[1])
    model.train()
    return model.predict_values(points), np.sqrt(np.abs(model.predict_variances(points)))


def egobox(levels, points):
    """The costly runs alone, with a model for each output."""
    from egobox import Gpx

    x, y = levels[-1]
    models = (Gpx.builder(seed=0).fit(x, column.copy()) for column in y.reshape(len(x), -1).T)
    mean, sd = zip(*(model.predict(points, return_std=True) for model in models), strict=True)
    return np.column_stack(mean), np.column_stack(sd)


def gpy(levels, points):
    import GPy

    x, y = levels[-1]
    kernel = GPy.kern.RBF(x.shape[1], ARD=True)
    model = GPy.models.GPRegression(x, y[:, None], kernel, normalizer=True)
    model.optimize()
    mean, variance = model.predict(points)
    return mean, np.sqrt(variance)


def scikit_learn(levels, points):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.RBF(np.ones(points.shape[1]))
    model = GaussianProcessRegressor(kernel, alpha=1e-8, normalize_y=True).fit(*levels[-1])
    return model.predict(points, return_std=True)


def emukit_nargp(levels, points):
    import GPy
    from emukit.multi_fidelity.models import non_linear_multi_fidelity_model as nargp

    def fit(x, y):
        kernels = nargp.make_non_linear_kernels(GPy.kern.RBF, 2, points.shape[1], ARD=True)
        model = nargp.NonLinearMultiFidelityModel(x, y, n_fidelities=2, kernels=kernels)
        for level in model.models:
            level.Gaussian_noise.variance.fix(0)
        model.optimize()
        return model

    return _emukit(fit, levels, points)


def emukit_ar1(levels, points):
    import GPy
    from emukit.model_wrappers import GPyMultiOutputWrapper
    from emukit.multi_fidelity.kernels import LinearMultiFidelityKernel
    from emukit.multi_fidelity.models import GPyLinearMultiFidelityModel

    def fit(x, y):
        kernel = LinearMultiFidelityKernel(
            [GPy.kern.RBF(points.shape[1], ARD=True) for _ in levels]
        )
        model = GPyLinearMultiFidelityModel(x, y, kernel, n_fidelities=2)
        wrapper = GPyMultiOutputWrapper(model, 2, 5, verbose_optimization=False)
        wrapper.optimize()
        return wrapper

    return _emukit(fit, levels, points)


def _emukit(fit, levels, points):
    np.random.seed(0)  # noqa: NPY002 - GPy's restarts draw from NumPy's global generator.
    x = np.vstack([np.column_stack([x, np.full(len(x), i)]) for i, (x, _) in enumerate(levels)])
    y = np.concatenate([y for _, y in levels])[:, None]
    model = fit(x, (y - y.mean()) / y.std())
    mean, variance = model.predict(np.column_stack([points, np.ones(len(points))]))
    return y.mean() + y.std() * mean, y.std() * np.sqrt(np.abs(variance))


def pyapprox(levels, points):
    """Its multilevel GP, with squared-exponential kernels and a constant factor between levels."""
    from pyapprox.surrogates.gaussianprocess import MultiOutputGP, fitters
    from pyapprox.surrogates.kernels import SquaredExponentialKernel, scalings
    from pyapprox.surrogates.kernels.multioutput import MultiLevelKernel
    from pyapprox.util.backends.numpy import NumpyBkd

    backend, d = NumpyBkd(), points.shape[1]
    kernels = [
        scalings.PolynomialScalingKernel([1.0], (1e-3, 1e3), backend, nvars=d)
        * SquaredExponentialKernel(np.full(d, 0.5), (0.01, 100.0), d, backend)
        for _ in levels
    ]
    factor = scalings.PolynomialScalingFunction([1.0], (-5.0, 5.0), backend, nvars=d)
    centre, spread = levels[0][1].mean(), levels[0][1].std()
    fitted = fitters.MultiOutputGPMaximumLikelihoodFitter(backend).fit(
        MultiOutputGP(MultiLevelKernel(kernels, [factor])),
        [x.T for x, _ in levels],
        [(y[None] - centre) / spread for _, y in levels],
    )
    # It forms the covariance of all the points that it is given, so they go in blocks.
    blocks = [
        fitted.surrogate().predict_with_uncertainty([block.T[:, :1], block.T])
        for block in np.array_split(points, max(len(points) // 200, 1))
    ]
    mean, sd = (np.hstack([block[i][1] for block in blocks]) for i in (0, 1))
    return centre + spread * mean, spread * sd
