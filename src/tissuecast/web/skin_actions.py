"""What the skin page can ask for."""

from tissuecast.skin.case import OWN_PARAMETERS, PARAMETERS
from tissuecast.skin.visits import KINDS
from tissuecast.web import skin_files
from tissuecast.web.jobs import Action

FORM = {"parameters": PARAMETERS, "own_parameters": OWN_PARAMETERS, "kinds": KINDS}
"""What the template needs to lay out the form."""

ACTIONS = {
    "example": Action(skin_files.example, "files"),
    "open": Action(skin_files.open_case, "files", most_mb=16),
    "save": Action(skin_files.save_case, "files"),
    "fills": Action(skin_files.import_fills, "files", most_mb=16),
    "visits": Action(skin_files.import_visits, "files", most_mb=16),
}
