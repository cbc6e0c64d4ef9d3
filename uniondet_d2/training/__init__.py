"""What train_net.py is built from.

trainer.py is detectron2's `DefaultTrainer`, set up for interactions, with the hook in hooks.py. processes.py starts one
process or many, and run_folder.py prepares OUTPUT_DIR. layout_prior.py fits the layout prior before training starts,
on the examples of layout_rows.py with the noise of layout_noise.py.
"""

from .processes import launch
from .run_folder import setup_run
from .trainer import HoiTrainer

__all__ = ["HoiTrainer", "launch", "setup_run"]
