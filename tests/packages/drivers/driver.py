"""Runs the project in the working directory without a language host. Usage: driver.py up|preview|destroy"""

import runpy
import sys

from pulumi import automation


def program() -> None:
    runpy.run_path("__main__.py")


def main(verb: str) -> None:
    stack = automation.select_stack(
        "dev", project_name="web", program=program, opts=automation.LocalWorkspaceOptions(work_dir=".")
    )
    match verb:
        case "up":
            stack.up(on_output=print)
        case "preview":
            stack.preview(on_output=print, diff=True, expect_no_changes=True)
        case "destroy":
            stack.destroy(on_output=print)
        case _:
            sys.exit(f"unknown verb {verb}")


if __name__ == "__main__":
    main(sys.argv[1])
