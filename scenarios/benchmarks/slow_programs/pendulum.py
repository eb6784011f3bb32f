"""Gymnasium's pendulum, swung up by a formula. A scoring is one episode of 200 steps from a random start."""

import math

import numpy as np

import asyncgp as gp

RANGES = {"cos_angle": (-1, 1), "sin_angle": (-1, 1), "speed": (-8, 8)}
SCORINGS, FRESH_EPISODES = 3000, 100


def _torque(controller, *observation):
    torque = controller(*observation)
    return max(-2.0, min(2.0, torque)) if torque == torque else 0.0


def gymnasium_cost(formula, seed):
    import gymnasium

    controller, environment, cost = formula.function, gymnasium.make("Pendulum-v1").unwrapped, 0.0
    observation, _ = environment.reset(seed=seed)
    for _ in range(200):
        observation, reward, *_ = environment.step([_torque(controller, *observation.tolist())])
        cost -= reward
    return float(cost)


def cost(formula, seed):
    """The same episode in plain floats, some thirty times as quickly."""
    controller, total = formula.function, 0.0
    angle, speed = np.random.default_rng(seed).uniform((-math.pi, -1), (math.pi, 1)).tolist()
    for _ in range(200):
        torque = _torque(controller, math.cos(angle), sine := math.sin(angle), speed)
        total += math.remainder(angle, math.tau) ** 2 + 0.1 * speed**2 + 0.001 * torque**2
        speed = max(-8.0, min(8.0, speed + 0.05 * (15 * sine + 3 * torque)))
        angle += 0.05 * speed
    return total


def swing_up(plan_for, seed, has_ranges):
    """The best formula, and its mean cost on fresh episodes of gymnasium's own."""
    problem = gp.Objective(cost, RANGES, ranges=RANGES if has_ranges else None, noisy=True)
    best = gp.run(problem, plan_for(problem), stop=gp.Stop(scorings=SCORINGS), seed=seed, threads=1).best
    return best, np.mean([gymnasium_cost(best, episode) for episode in range(FRESH_EPISODES)])
