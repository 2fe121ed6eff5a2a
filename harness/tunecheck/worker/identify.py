"""Print what this interpreter is and, unless it was started with -S, what is installed in it."""

import json
import sys
import sysconfig

if __name__ == "__main__":
    packages = []
    if not sys.flags.no_site:
        from importlib.metadata import distributions

        headers = [found.metadata for found in distributions()]
        packages = [(h["Name"], h["Version"]) for h in headers if h and h["Name"] and h["Version"]]
    facts = {
        "path": sys.executable,
        "version": ".".join(map(str, sys.version_info[:3])),
        "abi": sysconfig.get_config_var("SOABI"),
        "packages": packages,
    }
    print(json.dumps(facts))
