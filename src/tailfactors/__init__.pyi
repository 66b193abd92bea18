from .errors import DataError as DataError
from .errors import OptionError as OptionError
from .errors import TailFactorsError as TailFactorsError
from .errors import TailFactorsWarning as TailFactorsWarning
