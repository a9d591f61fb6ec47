"""Options of `serve`."""

from aristotle.app.cli.options.shared import REPEATABLE, AddCommand, number


def add_commands(command: AddCommand) -> None:
    serve = command("serve", "serving", "Serve the web page and the HTTP API", formats=False)
    add = serve.add_argument
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--allow-host", metavar="NAME", help="another name for the server, such as a proxy's; repeatable", **REPEATABLE)
    add("--port", type=number(int, 0, 65535), default=8000, help="0 takes a free one (default: 8000)")
    add(
        "--processes",
        type=number(int, 1, 256),
        help="workers for quick requests, and as many for slow ones (default: 2)",
    )
