"""Options of `serve`."""

from aristotle.app.cli.options.shared import AddCommand, number


def add_commands(command: AddCommand) -> None:
    serve = command("serve", "serving", "Serve the web page and the HTTP API", formats=False)
    serve.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    serve.add_argument(
        "--allow-host",
        action="append",
        default=[],
        metavar="NAME",
        help="another name by which the server is reached, such as a proxy's; can be repeated",
    )
    serve.add_argument("--port", type=number(int, 0, 65535), default=8000, help="0 takes a free one (default: 8000)")
    serve.add_argument(
        "--processes",
        type=number(int, 1, 256),
        help="worker processes for quick requests, and as many for slow ones (default: 2)",
    )
