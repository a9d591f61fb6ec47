"""Options of `lint` and `lsp`."""

from aristotle.app.cli.options.shared import REPEATABLE, USUAL_PLATFORM, AddCommand, add_source_options


def add_commands(command: AddCommand) -> None:
    lint = command("lint", "linting", "Find memory performance problems and bugs in kernels", formats=False)
    lint.add_argument("paths", nargs="*", default=["."], metavar="PATH", help="a file or a folder (default: .)")
    add_source_options(lint)
    lint.add_argument(
        "--platform",
        action="append",
        metavar="NAME",
        help=f"predict for this one; repeatable (default: as configured, else {USUAL_PLATFORM})",
    )
    lint.add_argument("--select", action="append", metavar="CODES", help="only these rules, such as LM101,LM3")
    lint.add_argument("--ignore", metavar="CODES", help="skip these rules", **REPEATABLE)
    lint.add_argument(
        "--force-exclude", action="store_true", help="skip named files too if they are excluded or hold no kernel"
    )
    lint.add_argument("--format", choices=("text", "json", "sarif", "github"), default="text", type=str.lower)
    lsp = command("lsp", "editing", "Run a language server that shows lint's hints in an editor", formats=False)
    lsp.add_argument("--stdio", action="store_true", help="the only transport; some editors pass this")
