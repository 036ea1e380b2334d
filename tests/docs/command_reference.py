"""Prints docs/commands.md from the commands themselves."""

import inspect

from typer.main import get_command

from gistdex.cli.app import build_app

SHARED = ("Reading", "Ranking")
OPENING = """# Commands

`make reference` writes this page from the commands' own help.

`INDEX` is a folder. `SOURCE` is a file, a folder, or `-` for standard input. Results go to standard
output, and progress and notices to standard error. `--json` prints JSON Lines. The exit status is 0
when done (also with no hits), 1 on a failure, and 2 for a wrong call.
"""


def leaves(group, prefix="gistdex"):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from leaves(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def row(option):
    value = "" if option.is_flag else f" {option.metavar or option.name.upper()}"
    has_default = not option.is_flag and option.default not in (None, "", ())
    about = (option.help or "") + (f" Default: {option.default}." if has_default else "")
    cells = f"`{option.opts[0]}{value}`", about
    return "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"


def table(options):
    return ["| Option | |", "|---|---|", *map(row, options), ""] if options else []


def reference():
    lines, shared = [OPENING], {}
    for name, command in leaves(get_command(build_app())):
        arguments = [p for p in command.params if p.param_type_name == "argument"]
        options = [p for p in command.params if p.param_type_name == "option"]
        panels = sorted({p.rich_help_panel for p in options if p.rich_help_panel in SHARED})
        for option in options:
            if option.rich_help_panel in SHARED:
                shared.setdefault(option.rich_help_panel, {}).setdefault(option.name, option)
        usage = [name, *(p.metavar or p.name.upper() for p in arguments)]
        usage += [f"[{panel.upper()}]" for panel in panels]
        lines += [f"## {name.removeprefix('gistdex ')}", "", f"`{' '.join(usage)}`", ""]
        lines += [inspect.cleandoc(command.help), ""]
        lines += table([option for option in options if option.rich_help_panel not in SHARED])
    for panel, options in shared.items():
        lines += [f"## {panel} options", "", *table(list(options.values()))]
    return "\n".join(lines)


if __name__ == "__main__":
    print(reference(), end="")
