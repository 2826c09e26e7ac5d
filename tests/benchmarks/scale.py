"""Every analysis and export at every size, by the command line and in the window: the main table of the docs."""

import json
import os
import signal
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from tests.benchmarks.registry import PEER_SIZE, PEERS, SIZES, jobs, write_job, write_registry

REPORTED = ("Baseline table", "Kaplan-Meier", "Cox fit", "Spline figure", "Apparent performance", "Nomogram")


def reported(size):
    """One project with several results, which is what gets saved and written up."""
    every = jobs(size)
    titles = [title for title in (*REPORTED, "Scoring") if title in every]
    return every["Cox fit"][0], {title: every[title][1]["it"] for title in titles}


def by_command(bench, size):
    """Seconds and peak gigabytes of `prognosa run`, in copies of this process, which has already loaded the program.
    Each is held to one core, so that as many run at once as there are cores."""
    from prognosa.cli import main

    waiting = [*((title, job, []) for title, job in chosen(bench, size)), ("Report", reported(size), ["--report"])]
    free, running, found = [*os.sched_getaffinity(0)], {}, {}
    while waiting or running:
        if waiting and free:
            (title, job, more), core = waiting.pop(), free.pop()
            plan = write_job(bench.folder, size, *job).replace(bench.folder / f"job{core}.toml")
            if not (child := os.fork()):
                os.sched_setaffinity(0, {core})
                signal.alarm(bench.limit)
                with redirect_stdout(None):
                    os._exit(main(["run", str(plan), "--out", str(bench.folder / f"out{core}"), *more]))
            running[child] = title, core, time.perf_counter()
            continue
        child, status, usage = os.wait4(-1, 0)
        title, core, started = running.pop(child)
        assert status in (0, signal.SIGALRM), title
        found[title] = None if status else time.perf_counter() - started, usage.ru_maxrss / 2**20
        free.append(core)
    return found


def chosen(bench, size):
    return [(title, job) for title, job in jobs(size).items() if title.startswith(bench.only)]


def beside_r(bench):
    from prognosa_models.progress import silent

    data, found = write_registry(bench.folder, PEER_SIZE), {}
    for title, job in chosen(bench, PEER_SIZE):
        if title in PEERS:
            ours = bench.ours(write_job(bench.folder, PEER_SIZE, *job), lambda runner: runner.run("it", silent))
            name, setup, timed = PEERS[title]
            ratio = float(f"{bench.r_seconds(data, setup, timed, 1) / ours:.2g}")
            found[title] = f"{ratio:,g} × {name}"
    return found


def table(bench):
    """A job that is stopped at the limit shows as more than it."""
    peers = bench.kept("peers", lambda: beside_r(bench))
    from prognosa.cli import main

    for _, job in [*chosen(bench, "700"), ("", reported("700"))]:
        with redirect_stdout(None):
            plan = write_job(bench.folder, "700", *job)
            main(["run", str(plan), "--out", str(bench.folder / "out"), *["--report"] * (len(job[1]) > 2)])
    commands = {size: bench.kept(f"command {size}", lambda size=size: by_command(bench, size)) for size in SIZES}
    windows = {
        size: bench.kept(
            f"window {size}",
            lambda size=size: json.loads(bench.child("scale", bench.folder, size, bench.window_limit, *bench.only)),
        )
        for size in SIZES
    }

    def seconds(runs, title, limit):
        value = runs.get(title, [""])[0]
        return "–" if value == "" else f">{limit}" if value is None else f"{value:.{(value < 1) + (value < 10)}f}"

    print(f"| Job | {' | '.join(SIZES)} | GB | Stall, ms | Against R |\n{'|---' * (len(SIZES) + 4)}|")
    for title in windows["700"]:
        cells = [
            f"{seconds(commands[size], title, bench.limit)} / {seconds(windows[size], title, bench.window_limit)}"
            for size in SIZES
        ]
        peak = max((runs[title][1] for runs in commands.values() if title in runs), default=0)
        stall = max(runs[title][1] for runs in windows.values() if title in runs)
        cells += [f"{peak:.1f}" * bool(peak), f"{stall:.0f}", peers.get(title, "")]
        print(f"| {title} | {' | '.join(cells)} |")
    print("The window's peak, GB:", {size: round(runs["Open"][2], 1) for size, runs in windows.items()})


def in_window(watch, folder, size, limit, *only):
    """By job: seconds from the click to the drawn result, the longest stall, and the peak gigabytes so far."""
    import resource

    from prognosa_models.project.plan import read_plan
    from prognosa_models.project.project import Project

    folder, user, session, found = Path(folder), watch.user, watch.session, {}

    def measure(title, action):
        end = time.perf_counter() + int(limit)
        seconds, stall = watch.until(lambda: watch.idle() or time.perf_counter() > end, action)
        if not watch.idle():
            seconds, stall = None, max(stall, watch.until(action=lambda: session.jobs.cancel(lambda job: job.title))[1])
        assert not user.program.log.exists(), user.program.log.read_text()
        found[title] = seconds, stall, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(size, title, found[title], file=sys.stderr)

    def run(title, job):
        plan = read_plan(write_job(folder, size, *job, every_table=True))
        watch.until(action=lambda: session.edit(Project(plan, session.project.sources), ""))
        for name, options in plan.analysis.items():
            measure(title, lambda name=name, options=options: session.analyse(options, name))
            assert found[title][0] is None or session.state(name) == "current", session.failure(name)

    def press(table, button, path=None):
        user.will_choose(path)
        user.click(user.window.result.view.buttons[table, button])

    user.will_choose(write_registry(folder, size))
    measure("Preview", lambda: user.tool("data"))
    measure("Import", lambda: user.click(user.dialog.go))
    session.saved = session.project
    watch.until(action=lambda: user.program.files.open(write_job(folder, size, {}, {}, every_table=True)))
    for title, job in jobs(size).items():
        if title.startswith(only or ""):
            run(title, job)
    run("", reported(size))
    del found[""]
    measure("Predictions as CSV", lambda: press("predictions", "save", folder / "predictions.csv"))
    watch.until(action=lambda: user.select("analysis", "Kaplan-Meier"))
    measure("Copy a table", lambda: press(*next(k for k in user.window.result.view.buttons if k[1] == "copy")))
    buttons = user.window.result.view.buttons
    measure("Figure preview", lambda: press(*next(k for k in buttons if (k[0], "copy") not in buttons)))
    user.will_choose(folder / "figure.tiff")
    measure("Figure as TIFF", lambda: user.click(user.dialog.save))
    session.folder = folder / f"report{time.time()}"
    session.folder.mkdir()
    watch.until(action=lambda: user.dialog and user.dialog.reject())
    measure("Report dialog", lambda: user.menu("report"))
    measure("Report", lambda: user.click(user.dialog.go))
    watch.until(action=lambda: user.dialog and user.dialog.reject())
    user.will_choose(folder / "replay.toml")
    measure("Plan file", lambda: user.menu("plan"))
    watch.until(action=lambda: user.dialog and user.dialog.reject())
    user.will_choose(saved := session.folder / "project.prognosa")
    measure("Save", lambda: user.tool("save"))
    measure("Open", lambda: user.program.files.open(saved))
    print(json.dumps(found))
