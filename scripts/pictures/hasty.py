"""An agent that gives the viewer something to show: it looks too seldom, and steers too hard."""

from harness_workers.fakegame.agent import off_course

LOOK_EVERY = 4


def agent(env):
    while not env.ended:
        miss = off_course(env.observe().images["screen"])
        if abs(miss) > 85 and not env.tick({"keys": ["w"], "dx": round(miss * 5)}).executed:
            print(f"step {env.step}: the shield rejected a hard turn")
        if not env.ended:
            env.ticks([{"keys": ["w"], "dx": round(min(max(miss * 0.35, -40), 40))}] * LOOK_EVERY)
