"""Making a dataset in front of a camera: by prompts, or by correcting what a model reports."""

from offline_train.teaching.coach import Coach, Prompt
from offline_train.teaching.critic import Critic
from offline_train.teaching.notebook import Example, Notebook

__all__ = ["Coach", "Critic", "Example", "Notebook", "Prompt"]
