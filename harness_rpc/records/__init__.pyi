from .finishing import add_to_record as add_to_record
from .reader import Record as Record
from .reader import open_record as open_record
from .steps import Attempt as Attempt
from .steps import Moment as Moment
from .steps import Step as Step
