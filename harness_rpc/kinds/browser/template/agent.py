"""The reference agent: it shows that the task can be done with what an agent may read."""

from harness_rpc.skills import Browser


def agent(env):
    browser, wanted = Browser(env), env.instruction.split('"')[1]
    addresses = {link["text"]: link["url"] for link in browser.read_page()["links"]}
    browser.navigate(addresses[wanted])
