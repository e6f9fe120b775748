"""The reference agent: it shows that the task can be done with what an agent may read."""


def agent(env):
    label = env.instruction.split('"')[1]
    x, y, width, height = env.elements(role="button", text=label)["elements"][0]["rect"]
    env.tick({"type": "click", "x": x + width / 2, "y": y + height / 2})
