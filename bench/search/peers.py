"""Runs scikit-optimize and Optuna on functions that the Go benchmark evaluates.

Each line of standard input asks for one search. The script answers with a line for
each point that the peer proposes, and reads that point's value back. All peers minimise.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import optuna
import skopt
import torch

type Param = dict[str, Any]
type Point = dict[str, Any]
type Objective = Callable[[Point], float]


def remote_objective() -> Objective:
    """Returns an objective that also reports the processor time spent on each proposal."""
    resumed = time.process_time()

    def objective(point: Point) -> float:
        nonlocal resumed
        seconds = time.process_time() - resumed
        text = {name: str(value) for name, value in point.items()}
        print(json.dumps({"point": text, "seconds": seconds}), flush=True)
        value = float(sys.stdin.readline())
        resumed = time.process_time()
        return value

    return objective


def skopt_dimension(param: Param) -> skopt.space.Dimension:
    if param["kind"] == "categorical":
        return skopt.space.Categorical(param["values"])
    kind = skopt.space.Integer if param["kind"] == "integer" else skopt.space.Real
    prior = "log-uniform" if param.get("log") else "uniform"
    return kind(param.get("min", 0), param.get("max", 0), prior=prior)


def run_skopt(space: list[Param], seed: int, evaluations: int) -> None:
    names = [param["name"] for param in space]
    objective = remote_objective()
    skopt.gp_minimize(
        lambda values: objective(dict(zip(names, values, strict=True))),
        [skopt_dimension(param) for param in space],
        acq_func="EI",
        n_calls=evaluations,
        random_state=seed,
    )


def optuna_value(trial: optuna.Trial, param: Param) -> Any:
    if param["kind"] == "categorical":
        return trial.suggest_categorical(param["name"], param["values"])
    suggest = trial.suggest_int if param["kind"] == "integer" else trial.suggest_float
    return suggest(param["name"], param.get("min", 0), param.get("max", 0), log=param.get("log", False))


def run_optuna(sampler: optuna.samplers.BaseSampler, space: list[Param], evaluations: int) -> None:
    objective = remote_objective()
    optuna.create_study(sampler=sampler).optimize(
        lambda trial: objective({param["name"]: optuna_value(trial, param) for param in space}),
        n_trials=evaluations,
    )


def main() -> None:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    torch.set_num_threads(1)
    print(json.dumps({"skopt": skopt.__version__, "optuna": optuna.__version__}), flush=True)
    samplers = {"optuna-tpe": optuna.samplers.TPESampler, "optuna-gp": optuna.samplers.GPSampler}
    while line := sys.stdin.readline():
        job = json.loads(line)
        if job["peer"] == "skopt":
            run_skopt(job["space"], job["seed"], job["evaluations"])
        else:
            run_optuna(samplers[job["peer"]](seed=job["seed"]), job["space"], job["evaluations"])


if __name__ == "__main__":
    main()
