'''Each module here is one suite, and one section of docs/performance.md. A whole suite:

    """Copying a frame

    The docstring's first line is the section's heading. The rest is its method, in Markdown.
    """

    from benchmarks import scenes
    from benchmarks.options import Options
    from benchmarks.report import Table, Target, duration, targets
    from benchmarks.sampling import interleave

    def run(options: Options):
        frame = scenes.load("doom")[0]
        timings = interleave({"ours": frame.copy, "peer": frame.tobytes}, options.seconds(1))
        rows = [[name, duration(each.p50), duration(each.p99)] for name, each in timings.items()]
        yield Table(["Contender", "p50", "p99"], rows)
        ratio = timings["peer"].p50 / timings["ours"].p50
        yield targets([Target("Copy, Doom", "peer", ratio, at_least=2)])

`run` yields tables and strings of Markdown, in the order in which they are to be read.
'''
