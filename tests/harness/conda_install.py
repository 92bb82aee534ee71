"""conda_install.py PREFIX CACHE SPEC...: installs from conda-forge without conda."""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def install(prefix, cache, *specs):
    machine = rattler.VirtualPackage.detect()
    packages = await rattler.solve(["conda-forge"], specs, virtual_packages=machine)
    await rattler.install(packages, Path(prefix), cache_dir=Path(cache), show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    # rattler's threads can abort an interpreter that is shutting down.
    os._exit(0)
