"""The long run. With atheris installed, coverage guides the mutation."""

import argparse
import io
import logging
import multiprocessing
import os
import sys
import tempfile
from contextlib import redirect_stderr, suppress
from importlib import import_module
from pathlib import Path

_PLACES = ("CLAUDE_", "CODEX_", "GEMINI_", "CURSOR_", "QUOTH_", "XDG_", "GIT_")


def arguments():
    parser = argparse.ArgumentParser("python -m fuzzing", description=__doc__)
    parser.add_argument("targets", nargs="*", help="by default all")
    parser.add_argument("--seconds", type=float, default=30, help="CPU time for each target")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--samples", type=Path, help="a folder with more exports, each in a folder of its own")
    parser.add_argument("--keep", type=Path, default=Path("findings"), help="where the findings' inputs go")
    return parser.parse_args()


def is_guided():
    with suppress(ImportError):
        import atheris

        with redirect_stderr(io.StringIO()), atheris.instrument_imports(include=["quoth"]):
            import_module("fuzzing.patterns").modules()
        return True
    return False


def main():
    given = arguments()
    logging.disable(logging.WARNING)
    guided = is_guided()
    from fuzzing.campaign import Campaign, all_targets

    executions, findings = 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for name in [name for name in os.environ if name.startswith(_PLACES)]:
            del os.environ[name]
        os.environ.update(HOME=scratch, QUOTH_EMBEDDER="none", QUOTH_TIMEZONE="UTC")
        targets = all_targets(*(sorted(given.samples.iterdir()) if given.samples else ()))
        for name in given.targets or targets:
            campaign = Campaign(targets[name], given.seed, Path(scratch, name))
            count, found = apart(campaign, given.seconds, guided)
            print(f"{name}: {count:,} executions, {len(found)} findings", flush=True)
            for finding in found:
                findings += 1
                path = finding.sample.written(given.keep / f"{name}-{given.seed}-{findings}")
                print(f"  {finding.fault}\n  {path}\n{finding.details}", flush=True)
            executions += count
    print(f"{executions:,} executions, {findings} findings, {'with' if guided else 'without'} coverage")
    return bool(findings)


def apart(campaign, seconds, guided):
    """In a process of its own, because atheris never returns."""
    context = multiprocessing.get_context("fork")
    results, sender = context.Pipe(duplex=False)

    def finish():
        sender.send((campaign.executions, list(campaign.findings.values())))
        os._exit(0)

    process = context.Process(target=campaign.run_long, args=(seconds, guided, finish))
    process.start()
    sender.close()
    try:
        return results.recv()
    finally:
        process.join()


sys.exit(main())
