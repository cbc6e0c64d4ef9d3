"""What train_net.py is built from.

trainer.py is detectron2's `DefaultTrainer`, set up for interactions, with the hooks in hooks.py and keeping.py.
processes.py starts one process or many, run_folder.py guards OUTPUT_DIR, and run_log.py logs into it. layout_prior.py
fits the layout prior before training starts, on the examples of layout_rows.py with the noise of layout_noise.py.
action_probe.py fits SigLIP's probe after the last step, on the people of seen_people.py.
"""

from .processes import launch
from .run_folder import evaluation_folder, setup_run
from .trainer import HoiTrainer

__all__ = ["HoiTrainer", "evaluation_folder", "launch", "setup_run"]
