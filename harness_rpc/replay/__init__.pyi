from .comparing import Difference as Difference
from .comparing import replay as replay
from .launching import launch_for as launch_for
from .video import write_video as write_video
