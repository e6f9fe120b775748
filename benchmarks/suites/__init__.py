'''Each module here is one suite, with one file in benchmarks/results. A whole suite:

    """Copying a frame

    The docstring's first line is the file's heading. The rest is its method, in Markdown.
    """

    from benchmarks import scenes
    from benchmarks.options import Options
    from benchmarks.report import Comparison, compared

    def run(options: Options):
        frame = scenes.load("doom")[0]
        times = options.sample({"ours": frame.copy, "peer": frame.tobytes}, count=100)
        copy = Comparison("Copy 720p", times["ours"], "`tobytes`", times["peer"], headline=True)
        yield compared([copy])

`run` yields tables and strings of Markdown, in the order in which they are to be read. Every count
is fixed in the suite, and passes through `options.count` or `options.rounds` for `--smoke`. Where
a contender times itself, give it to `in_rounds` of `harness_rpc.latency.sampling`.
'''
