"""Trains a model on a bench with TRL's GRPO: python train.py MODEL BENCH."""

import argparse

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from harness_rpc.adapters.trl import EnvironmentFactory

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("model", help="one whose chat template has tools")
parser.add_argument("bench", help="a bench, or an experiment with its tasks and [model]")
parser.add_argument("--steps", type=int, default=100)
parser.add_argument("--turns", type=int, default=10, help="the most in one episode")
parser.add_argument("--learning-rate", type=float, default=1e-6)
parser.add_argument("--output", default="runs/grpo")
arguments = parser.parse_args()

with EnvironmentFactory(arguments.bench) as environments:
    # A row is one episode. Each member of its group plays it, from the same start.
    rows = [
        {"prompt": [{"role": "user", "content": ""}], "task": task, "seed": seed}
        for task in environments.tasks
        for seed in range(1000)
    ]
    config = GRPOConfig(
        output_dir=arguments.output,
        max_steps=arguments.steps,
        learning_rate=arguments.learning_rate,
        top_p=0.95,
        num_generations=4,
        per_device_train_batch_size=8,
        max_tool_calling_iterations=arguments.turns,
        max_completion_length=512 * arguments.turns,
        use_cpu=not torch.cuda.is_available(),
        bf16=torch.cuda.is_available(),
        gradient_checkpointing=torch.cuda.is_available(),
        logging_steps=1,
    )
    trainer = GRPOTrainer(
        model=arguments.model,
        args=config,
        train_dataset=Dataset.from_list(rows),
        environment_factory=environments,
    )
    trainer.train()
    trainer.save_model()
    trainer.save_state()
