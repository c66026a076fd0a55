"""The flow models by name."""

from tissuecast.core.errors import InputError
from tissuecast.core.simulator import Submodel
from tissuecast.stent.model.navier_stokes import NavierStokes
from tissuecast.stent.model.shortcuts import OnDemand, Poiseuille, Scheduled
from tissuecast.stent.neighbours import NEAREST_I, NEAREST_II, NearestNeighbour, TrainedNeighbour

FlowModel = Submodel | NearestNeighbour

TRUE = "navier-stokes"
FLOWS: dict[str, FlowModel] = {
    TRUE: NavierStokes(),
    "nearest-1": NEAREST_I,
    "nearest-2": NEAREST_II,
    "poiseuille": Poiseuille(),
    "scheduled": Scheduled(),
    "on-demand": OnDemand(),
}


def name_of(flow: object) -> str:
    """Its name in `FLOWS`, or else that of its class."""
    own = flow.settings if isinstance(flow, TrainedNeighbour) else flow
    return next((name for name, each in FLOWS.items() if each == own), type(own).__name__)


def flow_model(flow: object) -> FlowModel:
    """`flow`, or the flow model that it names."""
    if isinstance(flow, str) and flow in FLOWS:
        return FLOWS[flow]
    if isinstance(flow, type) or not (isinstance(flow, NearestNeighbour) or hasattr(flow, "start")):
        raise InputError(
            f"The flow is {flow!r:.60}; expected a flow model such as stent.Poiseuille(), or one "
            f"of {', '.join(FLOWS)}."
        )
    return flow
