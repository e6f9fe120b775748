"""The reference agent: it shows that the task can be done with what an agent may read."""


def agent(env):
    wanted = env.instruction.split('"')[1]
    addresses = {link["text"]: link["url"] for link in env.page_text()["links"]}
    env.tick({"type": "navigate", "url": addresses[wanted]})
